"""For few columns: a k-d tree with 16 children to a node, so that one vector bounds them all."""
