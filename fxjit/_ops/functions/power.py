"""pow(x, y), as ±exp2(y × log2 |x|).

y multiplies the logarithm's error, so that gets as many more bits as y has whole ones, and the
exponent is then as good as exp's. Exact ties, such as pow(0.5, 17) in Q16.16, are settled as
exp2's are.
"""

import numpy as np

from fxjit._ir import Int, maximum, negate_if, select
from fxjit._ops.faults import NEGATIVE_BASE, ZERO_DIVISION, Result
from fxjit._ops.functions import exponential, logarithm, precise
from fxjit._ops.functions.nearest import Estimate, fit_result, nearest
from fxjit._ops.operation import public
from fxjit._ops.spec import Spec


@public("pow", np.power)
def power(spec: Spec, x: Int, y: Int) -> Result:
    """x to the power y. A negative `x` needs a whole `y`; `pow(0, 0)` is 1."""
    raw = nearest(_estimate, exponential.tries(spec), accurate_pow, spec, x, y)
    raw, fault = fit_result(spec, select((x == 0) & (y != 0), 0, raw))
    is_fractional = (y & ((1 << spec.frac_bits) - 1)) != 0
    fault = select((x < 0) & is_fractional, NEGATIVE_BASE, fault)
    return raw, select((x == 0) & (y < 0), ZERO_DIVISION, fault)


def _estimate(spec: Spec, x: Int, y: Int, precision: int) -> Estimate:
    spare = spec.signed_int_bits + 3
    bits = precision + exponential.EXPONENT_GUARD + spare
    log2 = logarithm.estimate_log2(spec, maximum(abs(x), 1), bits)
    assert log2.error <= 48  # times |y| it is then at most 3 units, and the shift costs 1
    found = exponential.estimate_power(spec, log2.value * y >> (spec.frac_bits + spare), precision)
    return found._replace(value=negate_if(_is_negative(spec, x, y), found.value))


def _is_negative(spec: Spec, x: Int, y: Int) -> Int:
    return (x < 0) & (y >> spec.frac_bits & 1)


def accurate_pow(spec: Spec, x: Int, y: Int) -> Int:
    bits = precise.precision(spec, 2)
    exponent = logarithm.precise_log2(spec, maximum(abs(x), 1), bits) * y >> spec.frac_bits
    error = 6 * (abs(y) >> spec.frac_bits) + 7
    return exponential.accurate_power(spec, exponent, bits, error, _is_negative(spec, x, y))
