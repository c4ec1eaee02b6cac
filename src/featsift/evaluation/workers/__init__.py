"""Scoring candidates here, in other processes or on a cluster."""
