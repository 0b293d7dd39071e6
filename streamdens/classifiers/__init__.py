"""Estimators of P(class | x)."""
