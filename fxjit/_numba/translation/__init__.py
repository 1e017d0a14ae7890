"""From Numba's typed IR to `_ir`, by running a loop's body on words.

What has no such form raises `HeldBack`, with the line and the reason in the user's terms.
"""
