"""The correctly rounded functions, for every format.

Each has two paths. The fast one is a table of short polynomials, with a known error bound and no
branch. Where that bound straddles a tie, about once in 10^4 to 10^5 inputs, the accurate one
decides by CORDIC at four times the format's width. Both are sized from the format as they are
recorded. A "unit" in these files is the last place of the number at hand.
"""
