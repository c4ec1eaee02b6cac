"""The selection methods, and `FeatureSelector`."""

from featsift.search.method import Method
from featsift.search.methods import SELECTORS, configured, method_name, parse_method

__all__ = ["SELECTORS", "Method", "configured", "method_name", "parse_method"]
