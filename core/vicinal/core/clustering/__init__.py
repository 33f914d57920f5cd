"""Finding groups.

A method is a function `(points, method) -> Clustering`, listed in `methods`. It reaches the rows
through `Points` alone, so every metric and every fast path of the search serves it.
"""
