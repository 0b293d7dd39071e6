"""Anomaly scores with a meaning: how unusual an event is, ranked among recent ones."""
