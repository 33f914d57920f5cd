"""DBSCAN, HDBSCAN and single linkage, in memory linear in the rows.

Each asks the rows a few questions, which one of two packages answers alike: `walked` takes a k-d tree
a leaf at a time, for few columns, and `searched` needs only searches and tables, for anything else.
"""
