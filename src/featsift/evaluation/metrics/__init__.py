"""Metrics, and what `scoring` means."""
