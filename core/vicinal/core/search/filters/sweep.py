"""The one inner loop of every filter: a few queries against a tile, with the totals in registers."""

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import F32, I32, I64, Value, Variable, constant, joined, minimum, span, when
from vicinal.core.machine.routines import Floats, Int, Longs, Real, Words
from vicinal.core.rows.panels import LANES
from vicinal.core.search.filters.bounds import Filter, Setting, Tally
from vicinal.core.search.filters.encodings import QUERY_FACTS, ROW_FACTS, TILE_ROWS

QUERY_EXTRAS = QUERY_FACTS + 1
"""After a query's words come its facts and then its reach."""
HITS_PER_QUERY = TILE_ROWS // LANES


def sweep(
    cpu: Cpu,
    chosen: Filter,
    tile: Words,
    next_tile: Words,
    words: Int,
    queries: Words,
    count: Int,
    p: Real,
    hits: Longs,
    bounds: Floats,
) -> Value:
    """Judge `count` queries against a tile, and return the number of hits.

    A hit is a query's number and a mask of the rows that may be within its reach. Beside it, `bounds`
    gets 64 lower and 64 upper bounds, of which those under the mask are set.
    """
    setting, found = Setting(cpu, words, p.to(F32)), Variable(constant(0, I64))
    kind = I32 if chosen.encoding.is_bytes else F32
    vectors = TILE_ROWS // LANES if cpu.wide else 1

    def add_up(asked: list[Value], lane: Value, turn: Value) -> list[list[Value]]:
        totals = [[Variable(constant(0, kind, LANES)) for _ in range(vectors)] for _ in asked]
        # Each of the first four turns fetches a quarter of the next tile.
        ahead = next_tile + minimum(turn, 3) * (words + ROW_FACTS) * LANES
        for word in span(0, words):
            rows = [
                (tile.of(kind) + (word * TILE_ROWS + lane + LANES * v)).load(LANES) for v in range(vectors)
            ]
            if len(asked) > 1:
                (ahead + word * LANES).prefetch(2)
            for start, of_query in zip(asked, totals, strict=True):
                query = queries.of(kind)[start + word].spread(LANES)
                for total, row in zip(of_query, rows, strict=True):
                    total.value = chosen.step(setting, total.value, row, query)
        return [[total.value for total in of_query] for of_query in totals]

    def judge(number: Value, start: Value, lane: Value, totals: list[Value]) -> None:
        *query, reach = (
            queries.of(F32)[start + words + place].spread(LANES) for place in range(QUERY_EXTRAS)
        )
        verdicts = []
        for v, total in enumerate(totals):
            facts = tile.of(F32) + (words * TILE_ROWS + lane + LANES * v)
            row = [(facts + place * TILE_ROWS).load(LANES) for place in range(ROW_FACTS)]
            verdicts.append(chosen.judge(setting, Tally(total, row, query, reach)))
        with when(joined([verdict.near for verdict in verdicts]).any(), likely=False):
            (hits + found.value * 2).store(number)
            pairs = [verdict.bounds() for verdict in verdicts]
            mask = joined([lower <= reach for lower, _ in pairs]).mask()
            (hits + (found.value * 2 + 1)).store(mask << lane)
            for v, pair in enumerate(pairs):
                for side, bound in enumerate(pair):
                    (bounds + ((found.value * 2 + side) * TILE_ROWS + lane + LANES * v)).store(bound)
            found.value += mask.differs(0).to(I64)

    def sweep_queries(start: Value | int, stop: Value, height: int) -> None:
        for first in span(start, stop, height):
            starts = [(first + query) * (words + QUERY_EXTRAS) for query in range(height)]
            for lane in span(0, TILE_ROWS, vectors * LANES):
                for query, totals in enumerate(add_up(starts, lane, first // height)):
                    judge(first + query, starts[query], lane, totals)

    height = chosen.height if cpu.wide else max(1, chosen.height - 2)
    grouped = count // height * height
    sweep_queries(0, grouped, height)
    if height > 1:
        sweep_queries(grouped, count, 1)
    return found.value
