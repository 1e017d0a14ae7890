"""A fast Fourier transform on vectors of float64. It only estimates, within a known error.

It is Stockham's, in passes of radix 4, of which the last may have radix 2. The bounds hold in any
FPU mode, where one rounding has a relative size below u = 2^-52.

With one float a number, a pass loses 2u in its sums, 0.36u by its twiddles and 2.83u in a complex
product. Each sample reaches a result along one path. So the error is below (2.75 levels + 1) u
times the sum of the samples' magnitudes, and 1 unit more for making an integer of it.

With two, the upper float is a whole number of steps, and a step grows with the sums, so those are
exact. What a product leaves between steps goes to the lower float, which thus gains under 3.1 steps
a pass. Pass t then loses under (16 t + 32) u steps, and ten of them 1,200 u: under 5 units.
"""
