"""A comparison's report and tables."""
