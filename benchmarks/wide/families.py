"""Each family is a module that lists its cases as `CASES`."""

from benchmarks.wide import cli, clustering, fitting, keeping, modeling, pairing, searching

FAMILIES = [
    fitting,
    searching,
    modeling,
    pairing,
    keeping,
    cli,
    clustering,
]
CASES = {case.name: case for family in FAMILIES for case in family.CASES}
