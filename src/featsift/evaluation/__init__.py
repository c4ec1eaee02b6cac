"""Folds, metrics, the cache, the budget and the workers."""
