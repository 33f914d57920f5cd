"""The engine: exact nearest neighbors in this process, with no RPC."""

from vicinal.core.api import cluster, fit, pairwise, pairwise_blocks
from vicinal.core.machine.threads import set_threads
from vicinal.core.metrics.haversine import haversine
from vicinal.core.warming import warm_up

__all__ = [
    "cluster",
    "fit",
    "haversine",
    "pairwise",
    "pairwise_blocks",
    "set_threads",
    "warm_up",
]
