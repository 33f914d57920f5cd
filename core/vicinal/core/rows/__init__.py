"""Rows are kept as they were sent, and widened and standardized each time they are read."""
