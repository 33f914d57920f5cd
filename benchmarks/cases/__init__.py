"""Each module here is a family of cases, which it lists as `CASES`."""

from benchmarks.cases import (
    changes,
    density,
    durability,
    extensions,
    few_columns,
    files,
    groups,
    hard_data,
    load,
    metrics,
    modeling,
    pairwise,
    resources,
    searches,
    served,
    shards,
    vectors,
)

FAMILIES = (
    vectors,
    searches,
    metrics,
    durability,
    few_columns,
    files,
    hard_data,
    pairwise,
    modeling,
    density,
    groups,
    extensions,
    changes,
    resources,
    served,
    load,
    shards,
)
CASES = [case for family in FAMILIES for case in family.CASES]
