"""The Dockerfile and a pod's container, carried out with bubblewrap, since that needs no container engine.

The machine's own Python and /usr stand in for the base image.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.deploy.manifests import named, of_kind, quantity, server_template
from tests.programs import ROOT

WHEELS = "build/wheels"
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(ROOT / WHEELS), "PIP_CONFIG_FILE": os.devnull}


def _stages():
    """For each stage of the Dockerfile, its instructions and their arguments."""
    text = (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", " ")
    stages = []
    for line in text.splitlines():
        if line.startswith("FROM "):
            stages.append([])
        elif line and not line.startswith("#"):
            stages[-1].append(line.split(maxsplit=1))
    return stages


BUILD, FINAL = _stages()
IMAGE = dict(FINAL)


def _bubblewrap(user, variables, writable, readable):
    """The start of a command with no privileges, whose root is read-only. Mounts map inside to outside."""
    system = [
        "/usr",
        "/bin",
        "/lib",
        "/lib64",
        "/etc/ld.so.cache",
        "/etc/hosts",
        "/etc/ssl/certs",
        sys.base_prefix,
    ]
    command = [shutil.which("bwrap"), "--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent"]
    command += ["--uid", str(user), "--gid", str(user), "--cap-drop", "ALL", "--clearenv"]
    for inside, outside in ({path: path for path in system} | readable).items():
        command += ["--ro-bind-try", outside, inside]
    for inside, outside in writable.items():
        command += ["--bind", outside, inside]
    for name, value in variables.items():
        command += ["--setenv", name, value]
    return [*command, "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/"]


def build_image(folder, **build_arguments):
    """Carries out the build stage. Returns the mounts that make the final stage."""
    _, built, copied = IMAGE["COPY"].split()
    workdir = dict(BUILD)["WORKDIR"]
    writable = {built: folder / "prefix", workdir: folder / "source", "/tmp": folder / "tmp"}
    for each in [*writable.values(), folder / "bin"]:
        each.mkdir()
    (folder / "bin" / "python").symlink_to(Path(sys.executable).resolve())
    variables = OFFLINE | {"PATH": "/python:/usr/bin:/bin", "PIP_FIND_LINKS": "/wheels"}
    for instruction, argument in BUILD:
        if instruction == "COPY":
            *sources, target = argument.split()
            for source in sources:
                copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
                copy(ROOT / source, writable[workdir] / target)
        elif instruction == "ARG":
            name, default = argument.split("=")
            variables[name] = build_arguments.get(name, default)
        elif instruction == "RUN":
            start = _bubblewrap(0, variables, writable, {"/wheels": ROOT / WHEELS, "/python": folder / "bin"})
            subprocess.run([*start, "--chdir", workdir, "sh", "-c", argument], check=True)
        else:
            assert instruction == "WORKDIR"
    return {copied: writable[built], "/python": folder / "bin"}


class Pod:
    """The server's container. `secrets` maps a Secret's name to its data; volumes are kept in `folder`."""

    def __init__(self, objects, image, secrets, folder):
        spec = server_template(objects)["spec"]
        self.container = container = named(spec["containers"], "vicinal")
        self.command = json.loads(IMAGE["ENTRYPOINT"]) + container["args"]
        writable, readable = {}, dict(image)
        for mount in container["volumeMounts"]:
            (outside := folder / mount["name"]).mkdir(exist_ok=True)
            if secret := named(spec["volumes"], mount["name"]).get("secret"):
                for key, value in secrets[secret["secretName"]].items():
                    (outside / key).write_text(value)
            (readable if mount.get("readOnly") else writable)[mount["mountPath"]] = outside
        user = spec["securityContext"]["runAsUser"]
        assert IMAGE["USER"] == f"{user}:{spec['securityContext']['runAsGroup']}"
        self.variables = self._variables(objects, secrets)
        self.sandbox = [*_bubblewrap(user, self.variables, writable, readable), "--chdir", "/"]

    def port(self, name):
        return named(self.container["ports"], name)["containerPort"]

    def probe_url(self, probe):
        get = self.container[probe]["httpGet"]
        return f"http://127.0.0.1:{self.port(get['port'])}{get['path']}"

    def _variables(self, objects, secrets):
        variables = {"HOME": "/"} | dict(each.split("=", 1) for each in shlex.split(IMAGE["ENV"]))
        for source in self.container["envFrom"]:
            if "secretRef" in source:
                variables |= secrets[source["secretRef"]["name"]]
            else:
                variables |= named(of_kind(objects, "ConfigMap"), source["configMapRef"]["name"])["data"]
        for variable in self.container["env"]:
            match variable:
                case {"value": value}:
                    pass
                case {"valueFrom": {"resourceFieldRef": {"resource": resource}}}:
                    bound, kind = resource.split(".")
                    value = str(quantity(self.container["resources"][bound][kind]))
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key} as reference}}:
                    if key not in secrets[name] and reference.get("optional"):
                        continue
                    value = secrets[name][key]
                case _:
                    raise NotImplementedError(variable)
            variables[variable["name"]] = value
        return variables
