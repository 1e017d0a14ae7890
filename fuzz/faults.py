"""Realistic faults to plant, each with the checks that should catch it."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str  # under fxjit/
    right: str
    wrong: str
    tests: str | None = None  # pytest's -k for the Hypothesis properties
    target: str | None = None  # for atheris
    sweep: tuple[str, int] | None = None  # a function, and where its shard starts


_ROUNDING, _DIVIDE, _GUESSED = "_kernels/rounding.py", "_kernels/divide.py", "_words/guessed.py"
_EMIT, _FUNCTIONS = "_words/emit.py", "_kernels/functions/"

# fmt: off
FAULTS = [
    Fault("a negative tie rounds toward zero", _ROUNDING,
          "bias = half - (x < 0)", "bias = half", "two_values and half_away", "arithmetic"),
    Fault("half_away subtracts half if negative", _ROUNDING,
          "bias = half - (x < 0)", "bias = negate_if(x < 0, half)",
          "two_values and half_away", "arithmetic"),
    Fault("a tie rounds to odd", _ROUNDING,
          "bias = half - 1 + ((x >> count) & 1)", "bias = half - ((x >> count) & 1)",
          "two_values and half_even", "arithmetic"),
    Fault("trunc takes an exact product a step up", _ROUNDING,
          "select(x < 0, 2 * half - 1, 0)", "select(x < 0, 2 * half, 0)", "two_values and trunc"),
    Fault("a quotient truncates, as in C", _ROUNDING,
          "away_from_zero = (remainder != 0) & negative\n", "away_from_zero = 0\n",
          "two_values and Q16.16", "arithmetic"),
    Fault("MIN / -1 does not overflow", _DIVIDE,
          "fit(spec, x)", "fit(spec, select(x == -spec.min, spec.max, x))",
          "two_values and Q16.16", "arithmetic"),
    Fault("% has the dividend's sign", _DIVIDE,
          "select(b < 0, -remainder, remainder)", "select(a < 0, -remainder, remainder)",
          "two_values and Q16.16", "arithmetic"),
    Fault("saturation stops one short", "_kernels/overflow.py",
          "clip(x, spec.min, spec.max)", "clip(x, spec.min + 1, spec.max)",
          "two_values and saturate", "arithmetic"),
    Fault("the flag misses a negative overflow", "_kernels/overflow.py",
          "select(clamped == x, NONE,", "select(clamped >= x, NONE,",
          "two_values and flag", "arithmetic"),
    Fault("abs(MIN) does not saturate", "_kernels/additive.py",
          "return fit(spec, abs(x))", "return fit(spec, abs(x) - (x == spec.min) * 2 * abs(x))",
          "one_value and saturate", "arithmetic"),
    Fault("a long left shift is cut a bit short", "_kernels/multiply.py",
          "x << clip(count, 0, spec.bits))", "x << clip(count, 0, spec.bits - 1))",
          "test_shifts and Q16.16", "arithmetic"),
    Fault("lerp wraps b - a", "_kernels/multiply.py",
          "(b - a) * t", "fit(spec, b - a)[0] * t", "lerp_and_clamp and Q16.16", "arithmetic"),
    Fault("the 128-bit product loses a carry", _EMIT,
          "return build.mul(self.fetch(a, width), self.fetch(b, width))",
          "return build.and_(build.mul(self.fetch(a, width), self.fetch(b, width)),"
          " self.fetch(~(1 << 64), width))",
          "two_values and Q32.32", "arithmetic"),
    Fault("a register is one bit too narrow", "_words/word.py",
          "return 1 + max((~end", "return 0 + max((~end", "two_values and saturate", "arithmetic"),
    Fault("a guessed digit is never lowered", _GUESSED,
          "rest < 0, rest >= divisor", "rest < -largest, rest >= divisor",
          "two_values and Q32.32", "arithmetic"),
    Fault("lanes lose a carry between limbs", "_words/primitives.py",
          "below = (below >> _LIMB_BITS) + columns[n]", "below = columns[n]",
          "every_path and Q16.16 and sin", "functions"),
    Fault("a long sum drops its lowest limb's top bit", "_kernels/total.py",
          "(*(limb & _MASK for", "(*(limb & _MASK >> 1 for", "sum_and_dot and Q32.32"),
    Fault("a conversion always floors", "_kernels/multiply.py",
          "shift_rounded(x, x_frac - spec.frac_bits, spec.rounding)",
          "shift_rounded(x, x_frac - spec.frac_bits, 'floor')", "any_mix_of_formats", "mixed"),
    Fault("loading rounds a tie down", "_values/text.py",
          "+ denominator) // (2", "+ denominator - 1) // (2", "around_a_tie", "text"),
    Fault("a float's tie rounds away from zero", "_kernels/load.py",
          "((signed >> clip(", "((signed - (signed < 0) >> clip(", "from_float_on", "text"),
    Fault("the position moves by the old velocity", "_integrate/loops.py",
          "u = u + accel(x, u, *extra) * dt\n                x = x + u * dt",
          "x, u = x + u * dt, u + accel(x, u, *extra) * dt",
          "every_policy and Q16.16", "integrator"),
    Fault("a square root is floored", _FUNCTIONS + "root.py",
          "(scaled_root(x, bits + 2) + 1) >> 1", "scaled_root(x, bits + 2) >> 1",
          "every_path and Q16.16 and sqrt", "functions", ("sqrt", 0)),
    Fault("one table entry is off by 1/4096 ulp", _FUNCTIONS + "polynomials.py",
          "self.table = Table(", "rows[77][0] += 1 << (_GUARD + 8); self.table = Table(",
          sweep=("sin", 0)),
    Fault("near-ties are not sent to CORDIC", _FUNCTIONS + "nearest.py",
          "<= 2 * error) | doubtful", "< 0) | doubtful", sweep=("log", 0)),
    Fault("2/π is too short for large angles", _FUNCTIONS + "sine.py",
          "pi(bits + spec.int_bits)", "pi(bits + spec.int_bits) >> 12 << 12",
          "error_bound and cos", sweep=("cos", 2**30)),
    Fault("CORDIC repeats no hyperbolic step", _FUNCTIONS + "cordic.py",
          "in (4, 13, 40, 121)", "in ()", "cordic_alone and Q16.16 and exp", sweep=("exp", 0)),
    Fault("an exact tie of pow rounds either way", _FUNCTIONS + "exponential.py",
          "power) + error + ", "power) - error + ", "exact_powers_and_ties"),
]
# fmt: on
