"""For few columns: the rows of one leaf, one to a vector lane, walk the k-d tree together.

Rows are named by their slot, their place in the tree's order.
"""
