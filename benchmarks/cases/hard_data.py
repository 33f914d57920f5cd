"""Rows that defeat a coarse filter. The search must still keep up with FAISS."""

from functools import partial

from benchmarks import datasets
from benchmarks.cases.vectors import batch
from benchmarks.harness import Case
from benchmarks.search import EUCLIDEAN

SOURCES = {
    "clumps": datasets.far_clumps,
    "outlier": datasets.huge_outlier,
    "scales": datasets.mixed_scales,
    "duplicates": datasets.duplicates,
    "sorted": datasets.sorted_rows,
}

CASES = [
    Case(f"hard/{name}", partial(batch, source, EUCLIDEAN, 1), avx2=True) for name, source in SOURCES.items()
]
