"""Which columns and hyperparameter values a search may propose."""

from featsift.search_spaces.bound import BoundSpace
from featsift.search_spaces.ranges import Choice, Float, Int, Range, parse_param
from featsift.search_spaces.space import SearchSpace

__all__ = ["BoundSpace", "Choice", "Float", "Int", "Range", "SearchSpace", "parse_param"]
