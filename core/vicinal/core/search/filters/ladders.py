"""Which filters a metric tries, and in what order."""

from vicinal.core.machine.cpu import Cpu
from vicinal.core.search.filters import bounds
from vicinal.core.search.filters.bounds import Filter
from vicinal.core.search.filters.encodings import MOST_COLUMNS
from vicinal.values.metric import Metric

_LADDERS = {
    "euclidean": (bounds.BYTE_PRODUCT, bounds.FLOAT_PRODUCT),
    "cosine": (bounds.BYTE_PRODUCT, bounds.FLOAT_PRODUCT),
    "manhattan": (bounds.BYTE_SUM, bounds.FLOAT_SUM),
    "chebyshev": (bounds.BYTE_GAP, bounds.FLOAT_GAP),
    "hamming": (bounds.HASHES,),
    "canberra": (bounds.RATIOS,),
    "minkowski": (bounds.POWERS,),
}
# 7-bit codes let more rows through, which only a long scan repays, and no scan of very many columns.
_LONG_ROWS, _LONG_CELLS, _PAIRED_COLUMNS = 100_000, 2**24, range(12, 513)


def filters_for(metric: Metric, shape: tuple[int, int], cpu: Cpu) -> tuple[Filter, ...]:
    """The filters whose proofs hold, cheapest first."""
    rows, columns = shape
    if columns > MOST_COLUMNS or not 0.25 <= (metric.p or 1) <= 1000:
        return ()
    ladder = _LADDERS.get(metric.name, ())
    is_long = rows >= _LONG_ROWS and rows * columns >= _LONG_CELLS
    if cpu.spare_adders and is_long and columns in _PAIRED_COLUMNS:
        ladder = tuple(bounds.PAIRED_PRODUCT if each is bounds.BYTE_PRODUCT else each for each in ladder)
    return tuple(each for each in ladder if cpu.byte_dot or not each.encoding.is_bytes)
