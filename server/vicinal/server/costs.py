"""The most memory that each kind of work takes beside its request, reserved before the work starts.

The engine itself reserves what only it can foresee: a search's blocks, further codes, a method's tables.
"""

import sys

from vicinal.core.machine.threads import thread_count
from vicinal.core.model import LocalModel
from vicinal.core.search.blocks import SCRATCH_COLUMN_BYTES
from vicinal.core.search.tree.building import most_columns
from vicinal.values.clustering import Method
from vicinal.values.memory import Loan
from vicinal.values.pca import Pca
from vicinal.values.results import BLOCK_BYTES
from vicinal.values.tuning import LARGEST_DEFAULT_K, TuneRequest

_ROW_BYTES = 96  # Hashes, orders and numbers, a few of which stay.
_TREE_CELL_BYTES = 24
_INDEX_BYTES = 2**16  # Its objects, and the workspaces that it keeps.
_SEARCHING = ("dbscan", "hdbscan", "single")  # The others reserve their own codes or table.


def reserve_fit(loan: Loan, rows: int, columns: int, itemsize: int, pca: Pca | None = None) -> None:
    """For rows that are already reserved or held. Once the model stands, `hold` it."""
    loan.reserve(fit_bytes(rows, columns, itemsize, pca), f"a fit of {rows:,} × {columns:,}", lasting=True)


def fit_bytes(rows: int, columns: int, itemsize: int, pca: Pca | None = None) -> int:
    """Beside the rows themselves: a copy in another order, the codes or the tree, and samples."""
    scratch = _INDEX_BYTES + SCRATCH_COLUMN_BYTES * columns
    if pca is not None:
        side = min(rows, columns)
        kept = min(int(pca.keep), side) or side
        return projection_bytes(rows, columns) + 8 * rows * kept + fit_bytes(rows, kept, 8) + scratch
    cell_bytes = itemsize + 1 + (_TREE_CELL_BYTES if columns <= most_columns(max(rows, 1)) else 0)
    samples = min(24 * rows * columns, 2 * BLOCK_BYTES)
    return rows * (columns * cell_bytes + _ROW_BYTES) + samples + scratch


def projection_bytes(rows: int, columns: int) -> int:
    side = min(rows, columns)
    return 8 * side * ((4 + 2 * thread_count()) * side + 5 * columns)


def hold(loan: Loan, model: LocalModel) -> None:
    """Count a model's parts for as long as any snapshot or call uses them."""
    if not loan.holds(model.segments.blank):
        weights = 0 if model.projection is None else model.projection.weights.nbytes
        names = sum(map(sys.getsizeof, model.feature_names or ()))
        loan.hold(model.segments.blank, model.scaling.nbytes + weights + names)
    for segment in model.segments:
        if not loan.holds(segment.index):
            loan.hold(segment.index, segment.bytes + _INDEX_BYTES + SCRATCH_COLUMN_BYTES // 4 * model.columns)


def reserve_upsert(loan: Loan, model: LocalModel, rows: int, itemsize: int) -> None:
    """The rows are copied into the model's order of columns and its type, and once more to be stored."""
    itemsize = max(itemsize, _itemsize(model))
    size = rows * (2 * model.columns * itemsize + _outcome_bytes(model)) + refit_bytes(model, rows)
    loan.reserve(size, f"an upsert of {rows:,} rows", lasting=True)


def reserve_lookup(loan: Loan, ids: int) -> None:
    loan.reserve(_ROW_BYTES * ids, f"looking up {ids:,} ids")


def reserve_get(loan: Loan, model: LocalModel, asked: int) -> None:
    each = 8 * model.columns + _outcome_bytes(model)
    loan.reserve(3 * _block(asked, each, loan.block_bytes) + _ROW_BYTES * asked, f"getting {asked:,} rows")


def reserve_table(loan: Loan, queries: int, rows: int, columns: int) -> None:
    blocks = 3 * _block(queries, 8 * rows, loan.block_bytes) + _block(queries, 8 * columns)
    size = blocks + 24 * (queries + rows) + SCRATCH_COLUMN_BYTES * columns
    loan.reserve(size, f"a table of {queries:,} × {rows:,}")


def reserve_tuning(loan: Loan, model: LocalModel, request: TuneRequest) -> None:
    """One fold's rows and their fit at a time, and each row's doubt at each k."""
    rows, ks = model.segments.count, LARGEST_DEFAULT_K if request.ks is None else len(request.ks)
    each = model.columns * _itemsize(model) + 8 * ks + 2 * _outcome_bytes(model) + _ROW_BYTES
    votes = _block(rows, 128 * ks * max(model.target_columns, 1))
    loan.reserve(rows * each + refit_bytes(model, rows) + votes, f"tuning on {rows:,} rows")


def reserve_diagnosis(loan: Loan, model: LocalModel, queries: int) -> None:
    rows = model.segments.count
    samples = 3 * _block(rows + queries, 8 * model.columns) + 2 * _block(max(rows, queries), 32 * rows)
    loan.reserve(samples + _ROW_BYTES * rows + SCRATCH_COLUMN_BYTES * model.columns, "a diagnosis")


def reserve_clustering(loan: Loan, rows: int, columns: int, itemsize: int, method: Method) -> None:
    """A copy of the rows, blocks of distances, any index, and for HDBSCAN each row's nearest few."""
    nearest = min(max(method.min_samples or method.min_cluster_size or 0, 16), rows)
    each = columns * itemsize + _ROW_BYTES + 32 * nearest * (method.name == "hdbscan")
    if method.name in _SEARCHING:
        work = fit_bytes(rows, columns, itemsize) + 2 * _block(rows, 16 * rows)
    else:
        work = 2 * _block(rows, 8 * columns)
    loan.reserve(rows * each + work, f"{method.name} of {rows:,} × {columns:,}")


def layout_of(model: LocalModel) -> tuple[int, int, int]:
    """The rows, columns and bytes a cell of what a model measures."""
    if model.projection is not None:
        return model.segments.count, model.projection.components, 8
    return model.segments.count, model.columns, _itemsize(model)


def refit_bytes(model: LocalModel, rows: int) -> int:
    return fit_bytes(
        rows, model.columns, _itemsize(model), model.projection.asked if model.projection else None
    )


def _block(rows: int, row_bytes: int, block_bytes: int = BLOCK_BYTES) -> int:
    """Of work that goes a block of whole rows at a time."""
    return min(rows * row_bytes, max(block_bytes, row_bytes))


def _itemsize(model: LocalModel) -> int:
    return model.segments.blank.rows.itemsize


def _outcome_bytes(model: LocalModel) -> int:
    return 8 * (2 + model.target_columns + len(model.segments.blank.tags))
