"""The only commands of the manual that no test runs as written, and the nearest check of each."""

import re
import shlex
import tomllib

from tests.deploy.sandbox import IMAGE
from tests.programs import ROOT


def _has_the_extras(install):
    project = tomllib.loads((ROOT / (install["folder"] or ".") / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"\w+", install["extras"] or "")) <= project["optional-dependencies"].keys()
    return "true"


def _serve_with_the_variables(run):
    image = [each for each in shlex.split(IMAGE["ENV"]) if "=/" not in each]  # All but its paths.
    return " ".join([*image, *re.findall(r"-e (\S+)", run[0]), "vicinal serve"])


STAND_INS = {
    # These take minutes, or are this very run. tests/soaking runs a short soak.
    r"make (?!serve\b)(.*)": r"make --dry-run \1",
    # These download. tests/deploy installs both distributions from what `make test-inputs` fetched.
    r"pip install (-e )?\W?(\.|git\S*=(?P<folder>\w+))(?P<extras>\[.*?\])?\W?( .*)?": _has_the_extras,
    r"npm ci": "npm ls --package-lock-only",
    # These need a container engine. tests/deploy/test_pod.py carries out the Dockerfile without one.
    r"docker build -f (\S+) .*": r"test -f \1",
    r"docker run .*": _serve_with_the_variables,
}


def pattern_for(command):
    return next((each for each in STAND_INS if re.fullmatch(each, command, re.DOTALL)), None)


def runnable(command):
    if pattern := pattern_for(command):
        return re.sub(pattern, STAND_INS[pattern], command, count=1, flags=re.DOTALL)
    assert not re.search(r"\b(pip install|docker) ", command), "it needs a stand-in"
    return command
