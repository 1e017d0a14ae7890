"""The IR as C99.

Sums and products are done on unsigned numbers, so that no step can be undefined. A node wider than
64 bits is a struct of limbs. `helpers.c` has the functions that the text may call.
"""
