"""`fx.jit`: Numba's pipeline with the front end in it, helpers, errors and the disk cache."""
