"""The CPU, and the settings that give every library the same share of it. Linux only."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import threadpoolctl

THREADS = len(os.sched_getaffinity(0))


def _cpu_field(name: str) -> str:
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in fields if key.strip() == name), "")


FLAGS = frozenset(_cpu_field("flags").split())


def cache_bytes() -> int:
    """The size of the largest cache."""
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max(int(size.read_text().strip().removesuffix("K")) * 1024 for size in sizes)


def set_environment(avx2: bool) -> None:
    """Choose the libraries' kernels. They read these variables as they load, so call this first."""
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if avx2:
        os.environ.update(VICINAL_CPU="avx2", FAISS_SIMD_LEVEL="AVX2", OPENBLAS_CORETYPE="Haswell")
    elif "avx512f" in FLAGS:  # FAISS's BLAS falls to slow kernels on a CPU newer than itself.
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    elif "avx2" in FLAGS:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"


def prepare(avx2: bool) -> list[str]:
    """Give each library every core, make sure of the kernels that they chose, and describe it all."""
    import faiss

    import vicinal.core as core

    threadpoolctl.threadpool_limits(THREADS)
    core.set_threads(THREADS)
    core.warm_up()
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    level = faiss.SIMDConfig.get_level_name()
    if avx2 and (level != "AVX2" or any(pool["architecture"] != "Haswell" for pool in pools)):
        raise SystemExit(f"the peers could not be held to AVX2: FAISS is on {level}, and BLAS is {pools}")
    features = ", ".join(sorted(FLAGS & {"avx2", "avx512f", "avx512_vnni", "avx_vnni"}))
    packages = ("numpy", "numba", "faiss-cpu", "scikit-learn", "scipy", "pykdtree", "grpcio")
    kernels = sorted(f"OpenBLAS {pool['version']} on {pool['architecture']}" for pool in pools)
    return [
        f"CPU: {_cpu_field('model name') or platform.machine()}, {THREADS} threads, "
        f"{cache_bytes() >> 20} MiB of cache; {features}",
        f"Python {platform.python_version()}, " + ", ".join(f"{name} {version(name)}" for name in packages),
        f"Kernels: FAISS on {level}, " + ", ".join(kernels),
    ]
