"""Kernels over whole ndarrays, called from Python."""
