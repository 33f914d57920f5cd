"""The image's install steps, and then the pod's own command, variables, mounts and probes."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest
import trustme

from tests.deploy.manifests import build, quantity
from tests.deploy.sandbox import WHEELS, Pod, build_image
from tests.programs import ROOT, eventually, running
from tests.replicas.seaweed import BUCKET, ENVIRONMENT, seaweed
from vicinal.client import Client, PermissionDenied, Tls, Unauthenticated, Unavailable

pytestmark = [pytest.mark.needs("bwrap", "kubectl", "pgrep", made=[WHEELS]), pytest.mark.loopback_only]

TOKEN, READ_TOKEN = "a-token-that-may-write-0123456789", "a-token-that-may-read-0123456789"
SECRETS = {"vicinal-token": {"token": TOKEN + "\n"}}


@pytest.fixture(scope="module")
def pod_of(tmp_path_factory):
    """The pods share their volumes, so only the first compiles the kernels."""
    folder = tmp_path_factory.mktemp("pod")
    image = build_image(folder)
    (folder / "volumes").mkdir()
    yield lambda objects, secrets=SECRETS: Pod(objects, image, secrets, folder / "volumes")
    shutil.rmtree(folder)


def status(url):
    try:
        with urlopen(url, timeout=60) as reply:
            return reply.status
    except HTTPError as error:
        return error.code


@contextmanager
def started(pod, log):
    """Gives the sandbox's process once the startup probe passes. The server must be live until then."""
    probe = pod.container["startupProbe"]

    def has_started():
        assert status(pod.probe_url("livenessProbe")) == 200
        return status(pod.probe_url("startupProbe")) == 200

    with running(*pod.sandbox, *pod.command, log=log) as process:
        try:
            eventually(
                has_started, process=process, seconds=probe["periodSeconds"] * probe["failureThreshold"]
            )
            assert status(pod.probe_url("readinessProbe")) == 200
            yield process
        finally:
            print(log.read_text())


def server_in(sandbox):
    """The container's process 1, by its number outside."""
    return int(subprocess.check_output(["pgrep", "--parent", str(sandbox.pid)]))


def peak_bytes(sandbox):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server_in(sandbox)}/status").read_text())[1])


def client_of(pod, **options):
    return Client(f"127.0.0.1:{pod.port('grpc')}", **{"token": TOKEN, "retry_seconds": 0} | options)


def test_the_sandbox_is_not_root_and_cannot_write_outside_its_volumes(pod_of):
    script = (
        "id -u; for each in / /usr /opt/vicinal /etc/vicinal/token /tmp; do test -w $each && echo $each; done"
    )
    printed = subprocess.check_output([*pod_of(build("base")).sandbox, "sh", "-c", script], text=True)
    assert printed.split() == ["10001", "/tmp"]


def test_the_base_serves_drains_and_keeps_its_models(pod_of, tmp_path):
    pod, rows = pod_of(build("base")), np.random.default_rng(0).random((3000, 8))
    with started(pod, tmp_path / "log") as process, client_of(pod) as client:
        assert client.info().limits["memory_limit"] == quantity(
            pod.container["resources"]["limits"]["memory"]
        )
        with client_of(pod, token=None) as stranger, pytest.raises(Unauthenticated):
            stranger.models()
        # The answer is too large for any buffer, so the call is under way until it is read.
        blocks = client.fit("kept", rows).pairwise_blocks(np.tile(rows, (4, 1)))
        first = next(blocks)
        os.kill(server_in(process), signal.SIGTERM)
        eventually(lambda: status(pod.probe_url("readinessProbe")) == 503)
        assert len(first) + sum(map(len, blocks)) == 4 * len(rows)
        assert process.wait(60) == 0
    lines = [line for line in (tmp_path / "log").read_text().splitlines() if not line.startswith("ready on ")]
    assert [json.loads(line)["message"] for line in lines][-1] == "stopped"

    with started(pod, tmp_path / "log"), client_of(pod) as client:
        assert client.model("kept").query(rows[7], k=1).ids.tolist() == [[7]]
        client.drop("kept")


def test_the_base_has_room_to_replace_a_gibibyte_of_rows(pod_of, tmp_path):
    pod, rows = pod_of(build("base")), np.random.default_rng(0).random((2**21, 128), np.float32)
    with started(pod, tmp_path / "log") as process, client_of(pod) as client:
        client.fit("large", rows)
        assert client.fit("large", rows, replace=True).query(rows[7], k=1).ids.tolist() == [[7]]
        client.drop("large")
        peak = peak_bytes(process)
    assert rows.nbytes < peak < quantity(pod.container["resources"]["limits"]["memory"])


def test_with_tls_the_probes_pass_and_plaintext_is_refused(pod_of, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    pems = {"tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem}
    secrets = {
        "vicinal-token": {"token": TOKEN, "read-token": READ_TOKEN},
        "vicinal-tls": {name: pem.bytes().decode() for name, pem in pems.items()},
    }
    pod = pod_of(build("base", "tls"), secrets)
    with started(pod, tmp_path / "log"):
        with client_of(pod, token=READ_TOKEN, tls=Tls(ca=tmp_path / "ca.pem")) as reader:
            assert reader.info().release
            with pytest.raises(PermissionDenied):
                reader.fit("refused", [[1]])
        with client_of(pod) as plain, pytest.raises(Unavailable):
            plain.models()


@pytest.mark.needs("weed")
def test_a_replica_keeps_its_models_in_the_bucket(pod_of, tmp_path):
    objects = build("overlays/replicated", settings=(f"VICINAL_STORE=s3://{BUCKET}/pod",))
    pod = pod_of(objects, SECRETS | {"vicinal-s3": ENVIRONMENT})
    with seaweed(tmp_path):
        with started(pod, tmp_path / "pod.log"), client_of(pod) as client:
            client.fit("in-the-bucket", [[0, 0], [3, 4]])
        with started(pod, tmp_path / "pod.log"), client_of(pod) as client:
            assert client.model("in-the-bucket").query([0, 0], k=2).distances.tolist() == [[0, 5]]
    assert f"the store is s3://{BUCKET}/pod" in (tmp_path / "pod.log").read_text()


@pytest.mark.needs("weed")
def test_the_front_server_holds_shards_on_a_ray_node_in_its_pod(tmp_path):
    """A head stands in for the sidecar, since Ray takes no second node while it is held to loopback."""
    for name in ("image", "volumes"):
        (tmp_path / name).mkdir()
    isolation = [
        f"{name}={os.environ[name]}" for name in ("LOOPBACK_ONLY", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    ]
    objects = build("overlays/sharded", settings=(f"VICINAL_STORE=s3://{BUCKET}/sharded", *isolation))
    secrets = SECRETS | {"vicinal-s3": ENVIRONMENT, "vicinal-ray": {"auth_token": "0123456789abcdef" * 4}}
    pod = Pod(objects, build_image(tmp_path / "image", EXTRAS="[ray]"), secrets, tmp_path / "volumes")
    assert pod.variables["HOME"] == "/tmp"
    for needed in (Path.home() / "ray_bootstrap_config.yaml", ROOT / "tools" / "ray_head.py"):
        shutil.copy(needed, tmp_path / "volumes" / "tmp")
    script = 'exec 3< <(sleep infinity | python /tmp/ray_head.py); read _ _ VICINAL_RAY <&3 && exec "$@"'
    pod.command, rows = ["bash", "-c", script, "pod", *pod.command], np.arange(40.0).reshape(20, 2)
    with seaweed(tmp_path), started(pod, tmp_path / "pod.log"), client_of(pod) as client:
        assert client.fit("spread", rows, shards=2).query(rows[7], k=3).ids.tolist() == [[7, 6, 8]]
    shutil.rmtree(tmp_path / "image")
