"""The correctly rounded functions, for every format.

Each estimates its result from a table of short polynomials, with a known error bound and no branch.
Most first try a rough table that vector registers can hold, and then a fine one. Where even its
bound straddles a tie, about once in 10^5 inputs, the accurate path of `precise.py` decides.
All are sized from the format as they are recorded. A "unit" in these files is the last place of the
number at hand.
"""
