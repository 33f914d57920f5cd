"""Compiling or loading all machine code ahead of time, so that none of that lands on a request."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from vicinal.core.clustering.centers import adder_for
from vicinal.core.grouping import cluster_model
from vicinal.core.machine.cache import cache_directory, cache_root
from vicinal.core.machine.cpu import chosen_cpu
from vicinal.core.machine.routines import routine
from vicinal.core.metrics.haversine import haversine
from vicinal.core.model import LocalModel
from vicinal.core.predicting import predict_blocks
from vicinal.core.rows.panels import rows_of
from vicinal.core.rows.products import centerer_for
from vicinal.core.search.filters.encodings import encode
from vicinal.core.search.filters.ladders import filters_for
from vicinal.core.search.filters.sweep import sweep
from vicinal.core.search.index import Paths
from vicinal.core.search.masks import Mask
from vicinal.core.search.nearest import shortlist_for
from vicinal.core.search.shortlist import LENGTHS
from vicinal.core.stored.sifting import CODE_TYPES, sifted
from vicinal.core.tables import model_table
from vicinal.values.clustering import ClusterRequest, Method
from vicinal.values.job import Job
from vicinal.values.metric import METRIC_NAMES, Metric, MetricChoice
from vicinal.values.pca import Pca
from vicinal.values.requests import FitRequest, PairwiseRequest, PredictRequest
from vicinal.values.table import CELL_TYPES, Table

_DENSITY_METHODS = (
    Method("dbscan", radius=1.7, min_samples=3),
    Method("hdbscan", min_cluster_size=2),
    Method("single", n_clusters=2),
)


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Run a tiny job down every path. `announce` is told first if that means compiling."""
    directory = cache_directory(__name__)
    # numba compiles anew for each Python, and for each place where the package is installed.
    setup = repr((chosen_cpu(), sys.version_info[:2], __file__))
    marker = directory and directory / f"warm-{hashlib.sha256(setup.encode()).hexdigest()[:12]}"
    if announce and not (marker and marker.exists()):
        kept = (
            f"once; it is kept in {cache_root()}"
            if directory
            else "at each start until VICINAL_CACHE_DIR is writable"
        )
        announce(f"compiling the engine for this CPU, which takes about half a minute ({kept})")
    for dtype in CELL_TYPES:
        rows_of(np.empty((1, 1), dtype), chosen_cpu())
        adder_for(dtype, chosen_cpu())
        centerer_for(dtype, chosen_cpu())
    for dtype in CODE_TYPES:
        sifted(Mask.full(1), np.zeros(1, dtype), np.ones(1, bool), chosen_cpu()).positions()
    for length in LENGTHS:
        shortlist_for(length.lanes, chosen_cpu())
    for each in filters_for(Metric(), (2**24, 100), chosen_cpu()):  # A large table may have others.
        routine(sweep, chosen_cpu(), each)
        routine(encode, chosen_cpu(), each.encoding)
    rows, job = Table(np.arange(8.0).reshape(4, 2) ** 2), Job()
    on_tree = LocalModel.fit(FitRequest(rows, labels=np.arange(4), standardize=True), job)
    on_tiles = LocalModel.fit(
        FitRequest(rows, targets=np.arange(4)), job, paths=Paths(tree_columns=0, rows_per_segment=2)
    )
    for model in (on_tree, on_tiles):
        for name in METRIC_NAMES:
            metric = MetricChoice(name, 3 if name == "minkowski" else None)
            list(predict_blocks(model, PredictRequest(rows, 2, metric=metric), job))
            for method in _DENSITY_METHODS:
                cluster_model(model, ClusterRequest(method, metric), job)
    list(predict_blocks(on_tiles, PredictRequest(rows, 2, metric=MetricChoice(haversine)), job))
    LocalModel.fit(FitRequest(rows, pca=Pca(1)), job)
    model_table(on_tree, PairwiseRequest(), job).whole()
    for name in ("average", "ward", "kmeans", "kmedoids"):
        cluster_model(on_tree, ClusterRequest(Method(name, n_clusters=2)), job)
    if marker:
        with suppress(OSError):
            marker.touch()
