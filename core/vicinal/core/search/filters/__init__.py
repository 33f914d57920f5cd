"""Cheap lower and upper bounds on distances.

An `encoding` turns 64 rows into a tile of 32-bit words, one row to a lane, and notes how far that
moved each row. `sweep` runs a query's words down a tile, and `bounds` says for each metric what is
added up and what the total proves. `ladders` says which to try.

Bounds live in a *filter space*, where the triangle inequality holds: (factor × distance) ** exponent.
See `frame.Space`.
"""
