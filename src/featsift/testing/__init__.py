"""Conformance checks for plugins. Each raises AssertionError at the first broken rule."""

from featsift.testing.classifiers import check_classifier
from featsift.testing.optimizers import check_optimizer
from featsift.testing.selectors import check_selector

__all__ = ["check_classifier", "check_optimizer", "check_selector"]
