"""Fitting an estimator, ours or the user's, to a subset."""
