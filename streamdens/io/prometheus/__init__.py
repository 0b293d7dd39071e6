"""Prometheus as a source, and Alertmanager as an output."""
