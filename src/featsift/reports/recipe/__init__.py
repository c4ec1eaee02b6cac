"""A recipe's report."""
