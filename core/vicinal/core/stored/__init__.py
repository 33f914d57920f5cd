"""Rows that change.

    request ──plan──► Change ──apply──► a new snapshot ──compact──► the same rows in fewer segments

A `Change` is plain data in which everything is resolved, so applying it cannot be refused, and a log
of changes rebuilds a model. A snapshot shares its segments with the one before: a row that goes is
only masked, and new rows are appended.
"""
