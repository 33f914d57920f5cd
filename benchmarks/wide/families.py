"""Each family is a module that lists its cases as `CASES`."""

from benchmarks.wide import searching

FAMILIES = [
    searching,
]
CASES = {case.name: case for family in FAMILIES for case in family.CASES}
