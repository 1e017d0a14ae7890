"""Benchmarks: `python -m bench`. Every figure is a ratio between contenders in one run."""
