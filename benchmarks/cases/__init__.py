"""Each module here is a family of cases, which it lists as `CASES`."""

from benchmarks.cases import few_columns, hard_data, metrics, pairwise, resources, searches, vectors

FAMILIES = (vectors, searches, metrics, few_columns, hard_data, pairwise, resources)
CASES = [case for family in FAMILIES for case in family.CASES]
