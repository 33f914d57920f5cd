"""A Ray head for tests and benchmarks. It prints its address, and runs until its input closes.

A head asks cloud metadata addresses as it starts, so this one starts only under tools/loopback-only.
"""

import os
import sys
import tempfile

import ray

if os.environ.get("LOOPBACK_ONLY") != "1":
    sys.exit("run this under tools/loopback-only")
with (
    tempfile.TemporaryDirectory() as files,
    ray.init(
        "local", include_dashboard=False, num_cpus=1, object_store_memory=2**28, _temp_dir=files
    ) as head,
):
    print("ready on", head.address_info["gcs_address"], flush=True)
    sys.stdin.read()
