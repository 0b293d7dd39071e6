"""Kernels, their widths, and the smooth densities made of them."""
