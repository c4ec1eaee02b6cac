"""A tree, a forest and boosting, on one grower."""
