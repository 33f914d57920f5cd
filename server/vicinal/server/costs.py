"""The most memory that each kind of work takes beside its request, reserved before the work starts."""

from vicinal.core.machine.threads import thread_count
from vicinal.core.model import LocalModel
from vicinal.core.search.tree.building import most_columns
from vicinal.values.memory import Loan
from vicinal.values.pca import Pca
from vicinal.values.results import BLOCK_BYTES

_ROW_BYTES = 96  # Hashes, orders and numbers, a few of which stay.
_TREE_CELL_BYTES = 24
_SCRATCH_COLUMN_BYTES = 1024  # A thread's panels and tile.
_BLOCK_COPIES = 5  # A block of results is found, merged, flattened, named and sent.


def reserve_fit(loan: Loan, rows: int, columns: int, itemsize: int, pca: Pca | None = None) -> None:
    """For rows that are already reserved or held. Once the model stands, `hold` it."""
    loan.reserve(fit_bytes(rows, columns, itemsize, pca), f"a fit of {rows:,} × {columns:,}", lasting=True)


def fit_bytes(rows: int, columns: int, itemsize: int, pca: Pca | None = None) -> int:
    """Beside the rows themselves: a copy in another order, the codes or the tree, and samples."""
    if pca is not None:
        side = min(rows, columns)
        kept = min(int(pca.keep), side) or side
        products = 8 * side * ((4 + 2 * thread_count()) * side + 5 * columns)
        return products + 8 * rows * kept + fit_bytes(rows, kept, 8) + _scratch(columns)
    cell_bytes = itemsize + 1 + (_TREE_CELL_BYTES if columns <= most_columns(max(rows, 1)) else 0)
    samples = min(24 * rows * columns, 2 * BLOCK_BYTES)
    return rows * (columns * cell_bytes + _ROW_BYTES) + samples + _scratch(columns)


def search_bytes(queries: int, columns: int, neighbors: int, reply_bytes: int = 0) -> int:
    """`neighbors` and `reply_bytes` are the most that one query can have. Work goes a block at a time."""
    each = 16 * neighbors + 8 * columns + reply_bytes
    candidates = min(queries, 256 * thread_count()) * 8192
    return _BLOCK_COPIES * min(queries * each, max(BLOCK_BYTES, each)) + candidates + _scratch(columns)


def table_bytes(queries: int, rows: int, columns: int) -> int:
    """The block being sent, the next one, and their queries."""
    each = 8 * (rows + columns)
    return 3 * min(queries * each, max(BLOCK_BYTES, each)) + _scratch(columns)


def hold(loan: Loan, model: LocalModel) -> None:
    """Count a model's segments for as long as any snapshot or call uses them."""
    for segment in model.segments:
        loan.hold(segment.index, segment.index.bytes)
        loan.hold(segment.ids, segment.bytes - segment.index.bytes)  # Both outlive a change of mask.


def _scratch(columns: int) -> int:
    return thread_count() * columns * _SCRATCH_COLUMN_BYTES
