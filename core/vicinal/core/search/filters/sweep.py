"""The one inner loop of every filter: a few queries against a tile, with the totals in registers."""

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import (
    F32,
    I32,
    I64,
    Value,
    Variable,
    constant,
    minimum,
    set_bits,
    span,
    stack_room,
)
from vicinal.core.machine.routines import Floats, Int, Longs, Real, Words
from vicinal.core.rows.panels import LANES
from vicinal.core.search.filters.bounds import Filter, Setting, Tally, Verdict
from vicinal.core.search.filters.byte_dot import TRIPLE
from vicinal.core.search.filters.encodings import FACTS, TILE_ROWS

QUERY_EXTRAS = FACTS + 1
"""After a query's words come its facts and then its reach."""
HITS_PER_QUERY = TILE_ROWS // LANES


def sweep(
    cpu: Cpu,
    chosen: Filter,
    tile: Words,
    next_tile: Words,
    eligible: Int,
    words: Int,
    queries: Words,
    count: Int,
    p: Real,
    hits: Longs,
    bounds: Floats,
) -> Value:
    """Judge `count` queries against a tile, and return the number of hits.

    A hit is a query's number and a mask of the `eligible` rows that may be within its reach. Beside it,
    `bounds` gets 64 lower and 64 upper bounds, of which those under the mask are set.
    """
    setting, found = Setting(cpu, words, p.to(F32)), Variable(constant(0, I64))
    kind = I32 if chosen.encoding.is_bytes else F32
    vectors = TILE_ROWS // LANES if cpu.wide else 1

    def add_up(asked: list[Value], lane: Value, turn: Value) -> list[Value]:
        totals = [[Variable(constant(0, kind, LANES)) for _ in range(vectors)] for _ in asked]
        # Each of the first four turns fetches a quarter of the next tile.
        ahead = next_tile + minimum(turn, 3) * (words + FACTS) * LANES

        def take(run: list[Value]) -> None:
            lines = [tile.of(kind) + (word * TILE_ROWS + lane) for word in run]
            rows = [[(line + LANES * vector).load(LANES) for line in lines] for vector in range(vectors)]
            for word in run if len(asked) > 1 else ():
                (ahead + word * LANES).prefetch(2)
            for start, of_query in zip(asked, totals, strict=True):
                query = [queries.of(kind)[start + word].spread(LANES) for word in run]
                for total, row in zip(of_query, rows, strict=True):
                    if chosen.triple_step and len(run) == TRIPLE:
                        total.value = chosen.triple_step(cpu, total.value, row, query)
                    else:
                        total.value = chosen.step(setting, total.value, row[0], query[0])

        in_triples = words // TRIPLE * TRIPLE if chosen.triple_step else 0
        for word in span(0, in_triples, TRIPLE) if chosen.triple_step else ():
            take([word + place for place in range(TRIPLE)])
        for word in span(in_triples, words):
            take([word])
        return [total.value for of_query in totals for total in of_query]

    def judge(number: Value, lane: Value, total: Value) -> tuple[Verdict, Value]:
        asked = queries.of(F32) + (number * (words + QUERY_EXTRAS) + words)
        *query, reach = (asked[place].spread(LANES) for place in range(QUERY_EXTRAS))
        facts = tile.of(F32) + (words * TILE_ROWS + lane)
        row = [(facts + place * TILE_ROWS).load(LANES) for place in range(FACTS)]
        return chosen.judge(setting, Tally(total, row, query, reach)), reach

    def record(number: Value, lane: Value, total: Value) -> None:
        verdict, reach = judge(number, lane, total)
        lower, upper = verdict.bounds()
        mask = (lower <= reach).mask() & eligible >> lane
        for place, part in enumerate((number, mask << lane)):
            (hits + (found.value * 2 + place)).store(part)
        for side, bound in enumerate((lower, upper)):
            (bounds + ((found.value * 2 + side) * TILE_ROWS + lane)).store(bound)
        found.value += mask.differs(0).to(I64)

    def sweep_queries(start: Value | int, stop: Value, height: int) -> None:
        spilled = stack_room(kind, height * vectors * LANES)
        for first in span(start, stop, height):
            starts = [(first + query) * (words + QUERY_EXTRAS) for query in range(height)]
            for lane in span(0, TILE_ROWS, vectors * LANES):
                # A bit for each vector of totals that has a row within reach. Few have.
                near = Variable(constant(0, I64))
                for place, total in enumerate(add_up(starts, lane, first // height)):
                    (spilled + place * LANES).store(total)
                    own_lane = lane + place % vectors * LANES
                    verdict, _ = judge(first + place // vectors, own_lane, total)
                    near.value |= (verdict.near.mask() & eligible >> own_lane).differs(0).to(I64) << place
                for bit in set_bits(near.value):
                    total = (spilled + bit * LANES).load(LANES)
                    record(first + bit // vectors, lane + (bit & vectors - 1) * LANES, total)

    height = chosen.height if cpu.wide else max(1, chosen.height - 2)
    grouped = count // height * height
    sweep_queries(0, grouped, height)
    if height > 1:
        sweep_queries(grouped, count, 1)
    return found.value
