"""Tables to cluster, and the settings that must not change a result."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

from vicinal.core.clustering.request import cluster_rows
from vicinal.core.machine.cpu import runnable_cpus
from vicinal.core.search.index import Paths
from vicinal.values.clustering import ClusterRequest, Method
from vicinal.values.job import Job
from vicinal.values.table import Table


def normal(count, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((count, columns))


def clumps(count, columns, apart):
    return normal(count, columns) + apart * normal(5, columns, seed=1)[np.arange(count) % 5]


def with_outliers(count, columns):
    """Too few to widen the lattice, so that they are drawn into it."""
    rows = normal(count, columns)
    rows[7], rows[8] = 1e6 + rows[7], 1e6 + rows[8]
    return rows


TABLES = {
    "wine": lambda: load_wine().data,
    "cancer": lambda: load_breast_cancer().data,
    "line": lambda: normal(300, 1),
    "plane": lambda: normal(700, 2),
    "wide": lambda: normal(333, 67),
    "clumps": lambda: clumps(400, 9, 4),
    "far-clumps": lambda: clumps(400, 9, 1e5),
    "outliers": lambda: with_outliers(900, 5),
}
every_table = pytest.mark.parametrize("table", TABLES)
every_cpu = pytest.mark.parametrize("cpu", runnable_cpus().values(), ids=runnable_cpus())


def digits():
    return load_digits().data


def on_cpu(cpu, rows, method, **options):
    request = ClusterRequest(Method.checked(method, options), rows=Table(rows))
    return cluster_rows(request, Job(), Paths(cpu=cpu))


def renumbered(labels):
    """By first appearance. Noise stays -1."""
    numbers = {-1: -1}
    return [numbers.setdefault(label, len(numbers) - 1) for label in np.asarray(labels).tolist()]
