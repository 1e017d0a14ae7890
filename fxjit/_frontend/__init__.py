"""From Numba's typed IR to functions of `_ir`, by running it on nodes.

It takes a construct only where it knows that Numba means the same by it. Anything else raises
`NotPortable`, with the line and the reason in the user's terms.
"""
