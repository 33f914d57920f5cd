"""A real S3 server."""

import json
import os
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.programs import eventually, running

# Any port is free in a new network namespace, but SeaweedFS names sockets in /tmp for its ports.
PORT = 10_000 + 5 * (os.getpid() % 2_000)
BUCKET = "vicinal"
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{PORT}",
    "AWS_ALLOW_HTTP": "true",
}


@contextmanager
def seaweed(folder):
    """Runs SeaweedFS on `folder` until the block ends. It has BUCKET, and takes only the keys above."""
    key, secret, endpoint, _ = ENVIRONMENT.values()
    admin = {"name": "admin", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [admin]}))
    flags = {
        "dir": folder,
        "ip": "127.0.0.1",
        "master.telemetry": "false",
        "master.electionTimeout": "100ms",
        "master.heartbeatInterval": "50ms",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder / "filer",
        "s3.localSocket": folder / "s3",
        "s3.config": folder / "s3.json",
        "s3.port": PORT,
        "filer.port": PORT + 1,
        "volume.port": PORT + 2,
        "master.port": PORT + 3,
        # With the default, the master redirects its own parts to itself, and can then spin for good.
        "master.port.grpc": PORT + 10_004,
    }
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    s3 = S3Store(
        BUCKET,
        endpoint=endpoint,
        access_key_id=key,
        secret_access_key=secret,
        client_options={"allow_http": True},
        retry_config={"max_retries": 0},
    )

    def takes_a_write():
        with suppress(BaseError):
            return s3.put(f"ready/{uuid.uuid4()}", b"yes", mode="create")

    try:
        with running(*command, log=folder / "log", cwd=folder) as process:
            # The first write makes the bucket. The second waits out a new master's pause of 15 s.
            for _ in range(2):
                eventually(takes_a_write, process=process)
            yield process
    finally:
        for port in range(PORT + 10_000, PORT + 10_005):
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()
