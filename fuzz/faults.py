"""Realistic faults to plant, each with the checks that should catch it.

A fault stands in for one of fxjit's functions. It gets the right one, and then the arguments.
"""

import ast
import operator
from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from fxjit._ir import Int, Table, bounds, clip, division, negate_if, scaled_root, select, wrap
from fxjit._ops.spec import Spec
from fxjit._routines.views import new_array

Function = Callable[..., Any]


class Fault(NamedTuple):
    where: str  # under fxjit
    wrong: Function
    tests: str | None  # pytest's -k, among the Hypothesis properties
    target: str | None  # for atheris
    sweep: tuple[str, int] | None  # a function, and where its shard starts

    @property
    def function(self) -> Any:
        found = resolve_name(f"fxjit.{self.where}")
        return getattr(found, "__wrapped__", getattr(found, "fget", found))

    def plant(self) -> None:
        """In the function object itself, since tables and other modules already hold that."""
        function, name = self.function, f"_planted_{id(self)}"
        right = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
        function.__globals__[name] = lambda *args, **named: self.wrong(right, *args, **named)
        function.__code__ = eval(f"lambda *args, **named: {name}(*args, **named)").__code__


FAULTS: dict[str, Fault] = {}


def fault(
    where: str,
    tests: str | None = None,
    target: str | None = None,
    sweep: tuple[str, int] | None = None,
) -> Callable[[Function], None]:
    def add(wrong: Function) -> None:
        FAULTS[wrong.__name__.replace("_", " ")] = Fault(where, wrong, tests, target, sweep)

    return add


_SHIFT, _FIT = "_ops.rounding:shift_rounded", "_ops.overflow:fit"


@fault(_SHIFT, "two_values and half_away", "arithmetic")
def a_negative_tie_rounds_toward_zero(right: Function, x: Int, count: int, mode: str) -> Any:
    return right(x, count, "half_up" if mode == "half_away" else mode)


@fault(_SHIFT, "two_values and half_away", "arithmetic")
def half_is_subtracted_if_negative(right: Function, x: Int, count: int, mode: str) -> Any:
    if mode != "half_away" or count <= 0:
        return right(x, count, mode)
    return x + negate_if(x < 0, 1 << count - 1) >> count


@fault(_SHIFT, "two_values and half_even", "arithmetic")
def a_tie_rounds_to_odd(right: Function, x: Int, count: int, mode: str) -> Any:
    is_odd = mode == "half_even" and count > 0
    return right(x + (1 << count), count, mode) - 1 if is_odd else right(x, count, mode)


@fault(_SHIFT, "two_values and trunc")
def trunc_takes_an_exact_product_up(right: Function, x: Int, count: int, mode: str) -> Any:
    return right(x + (x < 0) if mode == "trunc" and count > 0 else x, count, mode)


@fault("_ops.rounding:divide_rounded", "two_values and Q16.16", "arithmetic")
def a_quotient_truncates_as_in_c(right: Function, a: Int, b: Int, mode: str) -> Any:
    return right(a, b, "trunc" if mode == "floor" else mode)


@fault("_ops.divide:_fit_unless_zero", "two_values and Q16.16", "arithmetic")
def min_over_minus_one_does_not_overflow(right: Function, spec: Spec, x: Int, b: Int) -> Any:
    return right(spec, select(x == -spec.min, spec.max, x), b)


@fault("_ops.divide:modulo", "two_values and Q16.16", "arithmetic")
def a_remainder_has_the_sign_of_the_dividend(right: Function, spec: Spec, a: Int, b: Int) -> Any:
    return right(spec, a, negate_if((a < 0) ^ (b < 0), b))


@fault(_FIT, "two_values and saturate", "arithmetic")
def saturation_stops_one_short(right: Function, spec: Spec, x: Int, **options: bool) -> Any:
    is_cut = spec.overflow == "saturate"
    return right(spec, clip(x, spec.min + 1, spec.max) if is_cut else x, **options)


@fault(_FIT, "two_values and flag", "arithmetic")
def the_flag_misses_a_negative_overflow(
    right: Function, spec: Spec, x: Int, **options: bool
) -> Any:
    is_cut = spec.overflow == "flag"
    return right(spec, select(x < spec.min, spec.min, x) if is_cut else x, **options)


@fault("_ops.additive:absolute", "one_value and saturate", "arithmetic")
def abs_of_min_does_not_saturate(right: Function, spec: Spec, x: Int) -> Any:
    raw, problem = right(spec, x)
    return select(x == spec.min, x, raw), problem


@fault("_ops.multiply:shift_left", "test_shifts and Q16.16", "arithmetic")
def a_long_left_shift_is_a_bit_short(right: Function, spec: Spec, x: Int, count: Int) -> Any:
    return right(spec, x, clip(count, -1, spec.bits - 1))


@fault("_ops.multiply:lerp", "lerp_and_clamp and Q16.16", "arithmetic")
def lerp_wraps_the_difference(right: Function, spec: Spec, a: Int, b: Int, t: Int) -> Any:
    return right(spec, a, a + wrap(b - a, spec.bits), t)


@fault("_ops.multiply:convert", "any_mix_of_formats", "mixed")
def a_conversion_always_floors(right: Function, spec: Spec, *operands: Int) -> Any:
    return right(replace(spec, rounding="floor"), *operands)


@fault("_ops.total:limbs_of", "sum_and_dot and Q32.32")
def a_long_sum_drops_a_bit_of_its_lowest_limb(right: Function, term: Int) -> Any:
    lowest, *others = right(term)
    return [lowest & 0x7FFFFFFF if others else lowest, *others]


@fault("_values.text:nearest_raw", "around_a_tie", "text")
def loading_rounds_a_tie_down(right: Function, above: int, below: int, frac_bits: int) -> Any:
    return -right(-above, below, frac_bits)


@fault("_ops.load:_scale_float", "from_float_on", "text")
def a_floats_tie_rounds_away_from_zero(right: Function, spec: Spec, ieee: Int) -> Any:
    return negate_if(ieee < 0, right(spec, ieee & 2**63 - 1))


@fault(
    "_ops.functions.root:nearest_root",
    "every_path and Q16.16 and sqrt",
    "functions",
    ("sqrt", 0),
)
def a_square_root_is_floored(right: Function, x: Int, bits: int) -> Any:
    return scaled_root(x, bits)


@fault("_ops.functions.polynomials:Polynomials.__init__", sweep=("sin", 0))
def one_table_entry_is_slightly_off(right: Function, self: Any, *args: Any) -> None:
    right(self, *args)
    self.table.rows[7][0] += 1 << 8
    self.table = Table(self.table.rows)


@fault("_ops.functions.nearest:nearest", sweep=("log", 0))
def near_ties_are_not_sent_to_the_accurate_path(
    right: Function, estimate: Function, tries: Any, accurate: Function, *operands: Any
) -> Any:
    if tries[1:]:
        return right(estimate, tries, accurate, *operands)
    value, guard, _ = estimate(*operands, tries[0])
    return value + (1 << guard - 1) >> guard


@fault("_ops.functions.series:one_over_pi", "error_bound and cos", sweep=("cos", 2**30))
def pi_is_too_short_for_large_angles(right: Function, bits: int) -> Any:
    return right(bits) >> 12 << 12


@fault("_ops.functions.precise:_economised", "long_polynomials")
def a_long_polynomial_lacks_its_last_term(right: Function, *args: Any) -> Any:
    return right(*args)[:-1]


@fault("_ops.functions.exponential:accurate_power", "exact_powers_and_ties")
def an_exact_tie_of_pow_rounds_down(
    right: Function, spec: Spec, exponent: Int, bits: int, error: Int, is_negative: Int = 0
) -> Any:
    return -right(spec, exponent, bits, error, is_negative == 0)


@fault("_passes.demands:width_for", "two_values and saturate", "arithmetic")
def a_register_is_one_bit_too_narrow(right: Function, bits: int) -> Any:
    return right(bits - 1)


@fault("_ir.division:_divide_digit", "two_values and Q32.32", "arithmetic")
def a_guessed_digit_is_trusted(right: Function, a: Int, b: Int, bits: int = 48) -> Any:
    if isinstance(a, int):
        return right(a, b, bits)
    digit = division._guess(a, b, 0, 1 << bits)
    return digit, clip(a - digit * b, 0, bounds(b)[1] - 1)


@fault("_passes.limbs:_above", "every_path and Q16.16 and sin", "functions")
def lanes_lose_a_carry_between_limbs(right: Function, terms: Any, shift: int) -> Any:
    return [part for term in terms for part in right([term], shift)]


@fault("_integrate.loops:stepping", "every_policy and Q16.16", "integrator")
def the_position_moves_by_the_old_velocity(
    right: Function, accel: Function, share: Function, _: Any
) -> Any:
    def integrate(
        p: Any,
        v: Any,
        args: Any,
        spans: Any,
        frames: Any,
        start: int,
        stop: int,
        done: int,
        steps: int,
    ) -> None:
        for i in range(start, stop):
            x, u, own = share(p, v, args, i)
            for _ in range(steps):
                x, u = x + u * spans[0], u + accel(x, u, *own) * spans[0]
            p[i], v[i] = x, u

    return integrate


@fault("_passes.vectorize.dependence:_never_meet", "hazards", "programs")
def a_neighbours_element_is_taken_for_another(right: Function, *paths: Any) -> Any:
    return 1


@fault("_passes.vectorize.limits:Limits.keep", "hazards")
def a_negative_index_is_taken_for_a_new_element(
    right: Function, self: Any, x: Int, low: Int, high: Int, *mask: Int
) -> None:
    right(self, x, -1 if isinstance(low, int) and low == 0 else low, high, *mask)


@fault("_passes.vectorize.overlap:_are_apart", "hazards", "programs")
def arrays_overlap_only_if_they_begin_together(right: Function, a: Any, b: Any) -> Any:
    return a.address != b.address


@fault("_passes.vectorize.overlap:_is_one_to_one", "hazards")
def a_stride_of_zero_goes_unnoticed(right: Function, array: Any) -> Any:
    return 1


@fault("_passes.vectorize.masks:Masking.masked", "hazards", "programs")
def a_store_ignores_its_branch(right: Function, self: Any, access: Any) -> Any:
    return right(self, replace(access, mask=1) if hasattr(access, "values") else access)


@fault("_passes.vectorize.masks:Masking._carried", "hazards", "programs")
def a_lane_goes_on_after_its_loop_ends(right: Function, self: Any, loop: Any, *_: Any) -> Any:
    return right(self, loop, 1, False)


@fault("_passes.vectorize.groups:Group.present", "hazards", "programs")
def the_last_group_does_some_iterations_twice(right: Function, self: Any) -> Any:
    return right(replace(self, done=0))


@fault("_routines.integers:computed_in", target="portable")
def a_shift_takes_its_count_modulo_64(
    right: Function, dtype: Any, function: Any, a: Int, b: Int
) -> Any:
    return right(
        dtype, function, a, b & 63 if function in (operator.lshift, operator.rshift) else b
    )


@fault("_routines.integers:binary", target="portable")
def a_uint64_is_compared_as_signed(
    right: Function, function: Any, a: Any, b: Any, *more: bool
) -> Any:
    if function in (operator.lt, operator.le, operator.gt, operator.ge):
        a, b = (replace(x, node=wrap(x.node, 64)) for x in (a, b))
    return right(function, a, b, *more)


@fault("_routines.views:steps_between", target="portable")
def a_long_ranges_span_overflows(right: Function, start: Int, stop: Int, step: Int) -> Any:
    return select(abs(stop - start) < 2**63, right(start, stop, step), 0)


@fault("_routines.elementwise:_clashes", target="portable")
def an_assignment_reads_what_it_has_written(right: Function, *views: Any) -> Any:
    return 0


@fault("_routines.reductions:_place", target="portable")
def argmax_takes_the_last_of_a_tie(
    right: Function, a: Any, axis: Any, name: str, beats: Function
) -> Any:
    return right(a, axis, name, lambda x, y: beats(x, y) | (x == y))


@fault("_routines.sorting:searchsorted", target="portable")
def searchsorted_ignores_its_side(right: Function, a: Any, v: Any, side: str = "left") -> Any:
    return right(a, v, "left")


@fault("_routines.making:zeros", target="portable")
def a_new_array_is_not_cleared(right: Function, shape: Any, dtype: Any = None) -> Any:
    return new_array((shape,), np.dtype(dtype))


@fault("_passes.lifetimes:confined", target="portable")
def an_array_on_the_stack_outlives_its_function(right: Function, function: Any) -> Any:
    return right(replace(function, outputs=()))


@fault("_passes.vectorize.dispatch:_Dispatcher._run", target="portable")
def the_loop_repeats_what_its_lanes_did(right: Function, self: Any, at: Int, *state: Any) -> Any:
    done, *others = right(self, at, *state)
    return at if self.resumes else done, *others  # in a routine, it would write outside an array


@fault("_passes.vectorize.sizes:_is_large", target="untidy")
def a_value_may_be_twice_its_safe_size(right: Function, x: Int, level: Int) -> Any:
    return right(x, level + 24)


@fault("_passes.vectorize.totals:room_of", target="untidy")
def each_lane_has_all_the_room_of_a_sum(right: Function, node: Any, first: Int) -> Any:
    return right(node, first) << 5


@fault("_passes.vectorize.limits:_Straightening._in_one_period", target="untidy")
def an_index_wraps_round_one_iteration_late(right: Function, self: Any, x: Int, period: Int) -> Any:
    return right(self, x - 1, period) + 1


@fault("_passes.vectorize.turns:Turns._wanted", target="programs")
def a_lane_that_only_counts_loses_its_turn(right: Function, self: Any, body: Any) -> Any:
    return right(replace(self, serial=()), body) if body else 1


@fault("_passes.vectorize.lanes:_whole_rows", target="programs")
def the_columns_of_a_row_change_places(right: Function, stores: Any) -> Any:
    return [replace(x, values=x.values[::-1]) for x in right(stores)]


@fault("_passes.vectorize.clashes:clashes", target="untidy")
def one_kind_of_clash_goes_unseen(right: Function, *statements: Any) -> Any:
    found = right(*statements)
    return found[1:] or found


@fault("_passes.vectorize.appends:_BelowCapacity.revise", target="untidy")
def lanes_append_beyond_a_capacity(right: Function, self: Any, x: Int) -> Any:
    known, found = len(self.ceilings), right(self, x)
    self.ceilings[known:] = [y + 2 for y in self.ceilings[known:]]
    return found


@fault("_passes.vectorize.nests:_keeps_its_effects", target="untidy")
def the_parts_of_a_nest_never_meet(right: Function, nest: Any) -> Any:
    return right(replace(nest, test=(), ending=()))


@fault("_backends.c.values:_cut", target="exported")
def a_wide_shift_in_c_drops_the_next_limb(right: Function, limbs: Any, first: int) -> Any:
    return right(limbs, first).partition(" | ")[0]


@fault("_backends.c.memory:_alive", target="exported")
def two_arrays_share_their_scratch(right: Function, function: Any, home: int, owner: Any) -> Any:
    return {home}


@fault("_analysis.prove.arithmetic:wrapped", target="proofs")
def a_proof_forgets_that_numbers_wrap(right: Function, path: Any, x: Any, *ends: int) -> Any:
    return x


@fault("_analysis.prove.forms:combined", target="proofs")
def a_proof_forgets_rounding(right: Function, parts: Any, constant: float, noise: float = 0) -> Any:
    return right(parts, constant)


@fault("_analysis.prove.summaries:Summary._widen", target="proofs")
def a_proof_takes_one_round_for_all(right: Function, summary: Any, needs: Any) -> bool:
    return False


@fault("_analysis.prove.memory:State.blur", target="proofs")
def a_proof_misses_a_store_at_an_unknown_index(right: Function, *args: Any) -> None:
    pass


@fault("_analysis.prove.values:Path.exclude", target="proofs")
def a_proof_takes_unequal_for_greater(right: Function, path: Any, x: Any, number: int) -> Any:
    return path.narrow(x, number + 1, 2**200)


@fault("_fft.estimates:by_floats", "test_transforms and the_oracle", "transforms")
def a_transform_trusts_its_floats(right: Function, *args: Any) -> Any:
    return right(*args)._replace(error=0)


@fault("_fft.exact:_Folding.gather", "test_transforms and the_oracle", "transforms")
def a_folding_ignores_the_bins_class(
    right: Function, own: Any, levels: Int, part: Int, _: Int
) -> Any:
    return right(own, levels, part, 1)


@fault("_frontend.flow:UnsureType.flatten", target="language")
def a_name_without_a_value_is_read_as_zero(right: Function, self: Any, value: Any) -> Any:
    return [1 if n == 0 else x for n, x in enumerate(right(self, value))]


@fault("_frontend.flow:Flow.required", target="language")
def none_is_taken_for_zero(right: Function, self: Any, x: Any, error: Any) -> Any:
    return x.value


@fault("_frontend.helpers:signature_of", target="language")
def defaults_go_to_the_first_parameters(
    right: Function, tree: Any, defaults: Any, keywords: Any
) -> Any:
    return right(tree, [*keywords.values(), *defaults][: len(defaults)], keywords)


@fault("_frontend.expressions:Expressions.operands", target="language")
def the_right_operand_is_read_first(right: Function, self: Any, *nodes: Any) -> Any:
    return right(self, *nodes[::-1])[::-1]


@fault("_frontend.loops:_changes", target="language")
def a_loop_forgets_what_a_closure_has_changed(right: Function, carried: Any, *more: Any) -> Any:
    return {x: y for x, y in right(carried, *more).items() if x in carried or type(x) is not tuple}


@fault("_frontend.statements:Interpreter._end_loop", target="language")
def break_runs_the_else_of_its_loop(right: Function, self: Any, node: Any, done: Any) -> Any:
    return right(self, node, done + self.arrived_at((self.frame, node, ast.Break)))


@fault("_frontend.operators:Operators._methods", target="language")
def a_named_tuples_own_comparison_is_ignored(
    right: Function, self: Any, function: Any, *args: Any
) -> Any:
    return [] if function in (operator.lt, operator.gt) else right(self, function, *args)


@fault("_frontend.containers:Containers.list_of", target="language")
def a_copy_of_a_list_is_the_list_itself(right: Function, self: Any, iterable: Any = ()) -> Any:
    return (
        iterable
        if type(iterable).__name__ == "LocalList" and self.frame.is_prelude
        else right(self, iterable)
    )


@fault("_routines.references:Reference.may_be_among", target="structs")
def a_loop_misses_a_change_of_its_lists_length(right: Function, *args: Any) -> bool:
    return False


@fault("_routines.references:Reference.is_at", target="structs")
def two_items_of_one_list_are_one_place(right: Function, self: Any, other: Any) -> Any:
    return self.address == other.address
