"""Bridges to Dask, Matplotlib and river's own neighbour models."""
