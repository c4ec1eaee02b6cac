"""Folds, metrics, the cache, the budget and the workers."""

from featsift.evaluation.evaluator import Evaluator

__all__ = ["Evaluator"]
