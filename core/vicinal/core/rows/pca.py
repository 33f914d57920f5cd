"""Finding the principal components, by an exact eigendecomposition in float64.

Blocks have a fixed size and are added in stored order, so the number of threads changes nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.blas import one_blas_thread
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.threads import in_parallel, spans, thread_count
from vicinal.core.rows.products import scatter_about
from vicinal.core.rows.projection import Projection
from vicinal.core.rows.scaling import as_measured
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.pca import Pca
from vicinal.values.table import Array

_CELLS_PER_TASK = 2**19
_PRODUCT_CELLS_HELD = 2**22
_SAMPLE_ROWS = 256
_SAFE_SQUARES = (2.0**-500, 2.0**500)


class _Scatter(NamedTuple):
    """Sums of products of the centered rows, and the way from some of their eigenvectors to axes."""

    mean: Array
    products: Array
    axes_of: Callable[[Array], Array]


def fit_projection(values: Array, scaling: Array, asked: Pca, cpu: Cpu, job: Job) -> Projection:
    count, columns = values.shape
    if asked.keep > min(count, columns):
        raise InvalidInput(
            f"pca is {asked.keep}, but {count} rows of {columns} columns have at most "
            f"{min(count, columns)} components: lower pca"
        )
    shrink = 1.0  # A power of two that keeps the squares in range, as standardizing does.
    with one_blas_thread, np.errstate(all="ignore"):
        scatter = _scatter(values, scaling, cpu, job)
        if not len(scaling) and not _SAFE_SQUARES[0] < scatter.products.trace() < _SAFE_SQUARES[1]:
            exponent = np.frexp(max(-float(values.min()), float(values.max())))[1]
            shrink = 2.0 ** -int(exponent.clip(-1000, 1000))
            scatter = _scatter(values, np.outer([shrink, 0, 1], np.ones(columns)), cpu, job)
        job.check()
        squares, vectors = np.linalg.eigh(scatter.products, UPLO="L")
        squares = squares[::-1].clip(0)
        shares = squares.cumsum() / squares.sum() if squares[0] else np.ones(len(squares))
        kept = int(asked.keep if asked.keep >= 1 else (shares[:-1] <= asked.keep).sum() + 1)
        axes = scatter.axes_of(np.ascontiguousarray(vectors[:, ::-1][:, :kept]))
        # An axis could point either way. As in scikit-learn, its largest weight is positive.
        weights = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(kept)])
        if asked.whiten:
            _require_variance(squares, kept)
            weights *= shrink / np.sqrt(squares[:kept] / (count - 1))
    share = min(float(shares[kept - 1]), 1.0)
    return Projection(asked, scatter.mean / shrink, np.ascontiguousarray(weights), share)


def _scatter(values: Array, scaling: Array, cpu: Cpu, job: Job) -> _Scatter:
    """One pass, about an origin so near the mean that moving to the mean cancels no digits."""
    count, columns = values.shape
    if count < columns:
        return _by_rows(as_measured(values, scaling))
    origin = _mean(as_measured(values[:: count // _SAMPLE_ROWS + 1], scaling))

    def moments(some: slice) -> tuple[Array, Array]:
        return scatter_about(origin, values[some], scaling, cpu, job)

    sums, products = np.zeros(columns), np.zeros((columns, columns))
    # Each block's products must be added to the rest, so wide rows go in taller blocks.
    blocks = spans(count, max(_CELLS_PER_TASK // columns, 1024, min(8 * columns, count // 8 + 1)))
    for wave in spans(len(blocks), max(thread_count(), _PRODUCT_CELLS_HELD // products.size)):
        for block_sums, block_products in in_parallel(moments, blocks[wave], job):
            sums += block_sums
            products += block_products
    products -= np.outer(sums, sums) / count
    return _Scatter(origin + sums / count, products, lambda vectors: vectors)


def _by_rows(rows: Array) -> _Scatter:
    """With fewer rows than columns, rows × rows is the smaller table, and has the same eigenvalues."""
    rows -= (mean := _mean(rows))
    return _Scatter(mean, rows @ rows.T, lambda vectors: np.linalg.qr(rows.T @ vectors).Q)


def _mean(block: Array) -> Array:
    """Exact for a column that never varies."""
    return np.asarray(block[0] + (block - block[0]).mean(axis=0))


def _require_variance(squares: Array, kept: int) -> None:
    """Whitening would blow a component that holds only rounding up to the size of the others."""
    varying = np.count_nonzero(squares > squares[0] * len(squares) * np.finfo(np.float64).eps)
    if kept > varying:
        raise InvalidInput(
            f"whiten cannot scale {kept} components, since the rows vary measurably along only {varying}: "
            "lower pca, or standardize columns whose units are far apart"
        )
