"""Each family is a module that lists its cases as `CASES`."""

from benchmarks.wide import fitting, keeping, modeling, pairing, searching

FAMILIES = [
    fitting,
    searching,
    modeling,
    pairing,
    keeping,
]
CASES = {case.name: case for family in FAMILIES for case in family.CASES}
