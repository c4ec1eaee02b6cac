"""The adaptive neuro-fuzzy classifier."""
