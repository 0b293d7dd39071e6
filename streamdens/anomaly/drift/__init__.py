"""Drift: which features have changed, and how."""
