"""By default an overflow or a bad index is an error, in every way that code can run."""

import inspect
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit, prange

import fxjit as fx
import fxref
from fxjit.testing import check_kernel, profile, prove
from fxjit.testing import values as any_value
from tests.support import formats, number, twin, values

Q, S, W = fx.Q16_16, fx.Q1_15, fx.Q32_32


def exported(function, **options):
    def call(*args):
        export = fx.Export("checks", **options)
        export.add(function, *args, name="run")
        return export.load().run(*args)

    return call


def in_python(function):
    return function


WAYS = [in_python, njit, fx.jit, exported]
WRONG_ONCE = {
    "cross": (lambda a, b: a.cross(b), fx.Vec2(Q(200), 0), fx.Vec2(Q(0), 200)),
    "dot": (lambda v: v.dot(v), fx.Vec2(Q(150), 120)),
    "div": (lambda a, b: a / b, Q("11.5"), Q("-0.00015")),
    "rfft": (lambda a: S.irfft(S.rfft(a)), S.full(4, "0.5")),
    "log2": (lambda x: fx.log2(x), fx.Format(2, 30)("0.001")),
    "mul": (lambda a: a * a, Q.array([1, 2, 300])),
    "sum": (lambda a: a.sum(), Q.full(40, 1000)),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", WRONG_ONCE)
def test_an_overflow_names_the_operation_the_line_and_the_ways_out(way, name):
    function, *args = WRONG_ONCE[name]
    with pytest.raises(OverflowError, match=rf"in {name}\(.*wider format.*saturate.*modular") as e:
        way(function)(*args)
    if way is not in_python:
        assert str(e.value).endswith(f"test_checks.py, line {function.__code__.co_firstlineno})")


def test_integrate_names_the_operands_and_the_line_of_accel():
    line = inspect.currentframe().f_lineno + 2
    with pytest.raises(OverflowError, match=rf"mul\(200.0, 200.0\).*line {line}\)"):
        fx.integrate(lambda p, v: p * p, Q.array([1, 200]), Q.zeros(2), Q(1), 1)
    wrapped = fx.integrate(lambda p, v: p * p, Q(200), Q(0), Q(1), 1, checks=False)
    assert wrapped == (Q(200 + 40_000 - 65_536), Q(40_000 - 65_536))


def total(a):
    found = Q(0)
    for i in range(len(a)):
        found += a[i]
    return found


@pytest.mark.parametrize("way", WAYS)
def test_a_sum_raises_just_when_a_prefix_does_not_fit(way):
    assert way(total)(Q.array([30_000, -30_000] * 500)) == 0
    there_and_back = Q.zeros(1000)
    there_and_back[500:504] = [30_000, 30_000, -30_000, -30_000]
    with pytest.raises(OverflowError, match=r"in add\("):
        way(total)(there_and_back)


@pytest.mark.parametrize("way", WAYS)
def test_one_is_no_overflow_of_a_wave_or_a_direction(way):
    def ones(x):
        return fx.cos(x), S.cis(x).real, fx.Vec2(S.ulp, x).normalized().x

    assert way(ones)(S(0)) == (S.max,) * 3
    with pytest.raises(OverflowError):
        way(lambda x: fx.exp(x))(S(0))


def test_and_no_tool_reports_it():
    assert not any(x.overflowed for x in profile(lambda x: fx.cos(x), S(0)).lines)
    assert prove(lambda x: fx.cos(x), any_value(S)).verdict == "safe"


def whole(duty, n):
    duty[0] = n


def sliced(duty, n):
    duty[:] = n


def filled(duty, n):
    duty.fill(n)


def masked(duty, n):
    duty[duty == 0] = n


def added(duty, n):
    duty[0] += n


def with_floats(duty, n):
    if n / 2 < 1e9:
        duty[1] = n


@pytest.mark.parametrize("store", [whole, sliced, filled, masked, added, with_floats])
def test_an_int_must_fit_where_it_is_stored(store):
    for run in [fx.jit(store), exported(store)][: 1 if store is with_floats else 2]:
        run(duty := np.zeros(2, np.uint16), 65_535)
        assert duty.max() == 65_535
        for n in -43, 65_536:
            with pytest.raises(OverflowError, match="does not fit uint16"):
                run(np.zeros(2, np.uint16), n)
    fx.jit(checks=False)(store)(duty := np.zeros(2, np.uint16), -43)
    assert duty.max() == 65_493


def test_a_cast_wraps_as_meant():
    def cast(out, wide):
        out[0] = np.uint8(wide[0])
        out[1:] = wide[1:]

    fx.jit(cast)(out := np.zeros(2, np.uint8), np.array([-1, 257]))
    assert out.tolist() == [255, 1]


@njit
def item(a, i):
    return a[i]


@fx.jit(checks=False)
def square(x):
    return x * x


@pytest.mark.parametrize(
    "a", [Q.zeros(3), np.zeros(3, int), np.zeros(3)], ids=["Q", "int", "float"]
)
def test_indices_and_masks_are_checked_through_helpers(a):
    outer = fx.jit(lambda a, i: item(a, i))
    assert outer(a, -3) == 0
    assert len(outer(a, np.ones(3, bool))) == 3
    for index in 3, -4, np.ones(2, bool), np.zeros(4, bool), np.array([0, 3]):
        with pytest.raises(IndexError, match=f"line {item.__code__.co_firstlineno + 2}"):
            outer(a, index)


def test_an_index_array_is_read_before_it_is_overwritten():
    def permute(p):
        p[p] = np.arange(3) + 1000

    fx.jit(permute)(p := np.array([1, 2, 0]))
    assert p.tolist() == [1002, 1000, 1001]


def calling(helper):
    return lambda x: helper(x)


def test_the_outermost_function_decides():
    wrapped = Q(40_000 - 65_536)
    assert square(Q(200)) == njit(lambda x: square(x))(Q(200)) == wrapped
    with pytest.raises(OverflowError):
        fx.jit(lambda x: square(x))(Q(200))
    for helper in njit(square.py_func), fx.jit(square.py_func), njit(lambda x: x * (x + int(0.5))):
        assert fx.jit(checks=False)(calling(helper))(Q(200)) == wrapped
    assert exported(square, checks=False)(Q(200)) == wrapped
    for checked in fx.jit(boundscheck=False)(square.py_func), exported(square, boundscheck=False):
        with pytest.raises(OverflowError):
            checked(Q(200))
    assert pickle.loads(pickle.dumps(square))(Q(200)) == wrapped


def test_with_checks_off_another_error_is_still_the_right_one():
    shares = fx.jit(checks=False)(lambda a, b: a * a / b)
    with pytest.raises(ZeroDivisionError, match="index 1"):
        shares(Q.full(2, 200), Q.array([1, 0]))


def test_allow_overflow_holds_only_where_the_kernel_goes_on():
    drawn, checked = any_value(Q), fx.jit(square.py_func)
    assert prove(square, drawn, allow_overflow=[Q]).verdict == "safe"
    assert prove(square, drawn).verdict == "fails"
    assert prove(checked, drawn, allow_overflow=[Q]).verdict == "fails"
    check_kernel(square, drawn, allow_overflow=[Q], effort=0.1)
    with pytest.raises(AssertionError, match=r"overflows Q16\.16"):
        check_kernel(checked, drawn, allow_overflow=[Q], effort=0.1)


def test_no_thread_of_a_prange_loses_an_overflow():
    @njit(parallel=True)
    def squares(a):
        for i in prange(len(a)):
            a[i] = a[i] * a[i]

    for at in 0, 500, 999:
        (a := Q.zeros(1000))[at] = 300
        with pytest.raises(OverflowError, match=r"mul\(300.0, 300.0\)"):
            squares(a)
    squares(a := Q.full(1000, 3))
    assert a.min() == 9


ENVIRONMENTS = """
    import numpy as np
    from numba import njit
    import fxjit as fx

    @njit(cache=True)
    def from_ints(n):
        return (fx.Q16_16(n) * n).raw < 0

    def square(x):
        return x * x

    def store(a):
        a[0] = a[0] - 1
        return a[0] > 0

    Q = fx.Q16_16
    export = fx.Export("squares")
    for run in (
        lambda: from_ints(200),
        lambda: square(Q(200)) < 0,
        lambda: square(Q.full(99, 200))[0] < 0,
        lambda: Q.full(2, 20_000).sum() < 0,
        lambda: fx.jit(square)(Q(200)) < 0,
        lambda: fx.integrate(fx.forces.spring, Q.max, Q.ulp, Q(1), 1, (0,))[0] < 0,
        lambda: fx.jit(checks=False)(square)(Q(200)) < 0,
        lambda: fx.integrate(fx.forces.spring, Q.max, Q.ulp, Q(1), 1, (0,), checks=False)[0] < 0,
        lambda: fx.q16.add(fx.q16.MAX, 1) < 0,
        lambda: export.add(square, Q(1)) or export.load().square(Q(200)),
    ):
        try:
            print(end="w" if run() else "?")
        except OverflowError:
            print(end="E")
"""


def test_the_environment_overrides_all_but_exports(python):
    for check, outcome in ("0", "wwwwwwwwwE"), ("", "EEEEEEwwwE"), ("1", "EEEEEEEEwE"):
        assert python(ENVIRONMENTS, FXJIT_CHECK=check) == outcome
    assert python(ENVIRONMENTS, NUMBA_DISABLE_JIT="1") == "EEEEEEwwwE"
    with pytest.raises(AssertionError, match=r"FXJIT_CHECK is 0 .* not 'off'"):
        python(ENVIRONMENTS, FXJIT_CHECK="off")


def oracles(name, F, *operands):
    try:
        return [x.raw for x in fxref.evaluate_vector(name, twin(F), *operands)]
    except OverflowError:
        return OverflowError


def raws(function, *args):
    try:
        result = function(*args)
    except OverflowError:
        return OverflowError
    return np.ravel(result.raw).tolist()


@given(formats(), formats(), formats(), st.sampled_from([fx.Vec2, fx.Vec3]), st.data())
def test_cross_takes_any_formats(F, A, B, Vec, data):
    a, b = (Vec(*(data.draw(values(X)) for _ in range(*Vec._shape))) for X in (A, B))
    wanted = oracles("cross", F, list(map(number, a)), list(map(number, b)))
    try:
        result = F.cross(a, b)
        assert [x.raw for x in (result if Vec is fx.Vec3 else [result])] == wanted
    except OverflowError:
        assert wanted is OverflowError


def test_cross_of_arrays_and_in_compiled_code():
    a, b = fx.Vec2(Q(200), 0), fx.Vec2(Q(0), 200)
    assert [way(lambda a, b: W.cross(a, b))(a, b) for way in WAYS] == [40_000] * 4
    rows = Q.array([[1, 2, 3], [200, 0, 0]])
    assert W.cross(rows, Q.array([0, 200, 0])).tolist() == [[-600, 0, 200], [0, 0, 40_000]]
    with pytest.raises(ValueError, match="last axes"):
        W.cross(rows, rows.T)
    with pytest.raises(TypeError, match="two vectors"):
        W.cross(a, fx.Vec3(Q(1), 2, 3))


NORMS = [lambda a: np.linalg.norm(a), lambda a: np.linalg.norm(a.reshape(1, -1), axis=1)]
NORMS += [njit(NORMS[0]), fx.jit(NORMS[1])]


@pytest.mark.parametrize(
    "F", [S, Q, W, fx.Format(0, 64, overflow="saturate", signed=False)], ids=str
)
@given(st.data())
def test_norm(F, data):
    shift = data.draw(st.integers(0, 8))
    a = F.array([x >> shift for x in data.draw(st.lists(values(F), min_size=1, max_size=70))])
    assert [raws(x, a) for x in NORMS] == [oracles("length", F, number(a))] * len(NORMS)


def test_the_rms_of_quiet_samples():
    quiet = S.full(100, "0.001")
    assert (quiet * quiet).mean() == 0
    assert abs(number(np.linalg.norm(quiet)) / 10 - number(quiet[0])) < Fraction(1, 2**16)
    assert exported(NORMS[0])(quiet) == np.linalg.norm(quiet)
    assert np.linalg.norm(fx.Vec2(Q(300), 400)) == 500
    with pytest.raises(TypeError, match="leave out `ord`"):
        np.linalg.norm(quiet, 1)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_of_pickle(protocol):
    F = fx.Format(3, 5, rounding="ceil", overflow="flag", signed=False)
    things = [F, Q(1), F.array([1, 2]), fx.Vec2(Q(1), 2), fx.Rng(3)]
    assert repr(pickle.loads(pickle.dumps(things, protocol))) == repr(things)


def test_wrap_is_another_name_for_modular():
    assert fx.Format(8, 8, overflow="wrap") is fx.Format(8, 8, overflow="modular")
