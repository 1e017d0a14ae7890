"""The IR as C99.

Every node is unsigned, so that no step can be undefined, and an address is a `uint64_t`. A node
wider than that is a struct of 64-bit limbs. `helpers.c` has the functions that the text may call.
"""
