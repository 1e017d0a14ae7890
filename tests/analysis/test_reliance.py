"""What must never be called safe, and everyday filters that must."""

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from numba import njit

import fxjit as fx
from bench.filters import moving_average, one_pole, slew_limiter
from fxjit._cli.kernels import argument_from
from fxjit.testing import arrays, check_kernel, profile, prove, values, vectors

Q, SMALL = fx.Q16_16, fx.Format(6, 6)
LIMIT = Q(2)


def through_a_copy(a):
    a.ravel()[0] = Q(1)
    return 1 / a[0, 0]


def overlapping(a):
    a[0, 1] = Q(20000)
    a[1, 0] += Q(20000)


def set_on_one_branch(n):
    if n > 9:
        x = Q(7)
    return x


def stored(out, n):
    out[0] = n


def beyond_its_format():
    (a := SMALL.zeros(4)).raw[0] = 3000
    return a


window = np.lib.stride_tricks.sliding_window_view(np.zeros(3, np.int32), 2, writeable=True)


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (through_a_copy, [Q.zeros((2, 2)).T]),
        (overlapping, [Q.from_raw(window)]),
        (set_on_one_branch, [st.integers(0, 20)]),
        (lambda a, mask: a[mask].sum(), [Q.zeros(4), np.ones(3, bool)]),
        (stored, [np.zeros(1, np.uint8), st.integers(0, 256)]),
        (lambda a: 1 / (Q.rfft(a)[0, 0] + Q("17.125")), [beyond_its_format()]),
    ],
)
def test_these_fail(kernel, arguments):
    assert prove(kernel, *arguments).verdict == "fails"


def test_it_reads_the_constants_of_the_function_that_runs():
    gain = Q(7)
    kernel = fx.jit(lambda x: x * gain)
    kernel(Q(1))
    gain = Q(1)
    assert prove(kernel, values(Q, 0, 10_000)).verdict == "fails"


def test_njit_with_a_constant_that_has_changed():
    gain = Q(7)
    helper = njit(lambda x: x * gain)
    kernel = njit(lambda x: helper(x) + LIMIT)
    kernel(Q(1))
    assert prove(kernel, values(Q, 0, 10_000)).verdict == "fails"
    gain = Q(1)
    with pytest.raises(ValueError, match="`gain` has changed"):
        prove(kernel, values(Q, 0, 10_000))
    helper.recompile()
    kernel.recompile()
    assert prove(kernel, values(Q, 0, 10_000)).verdict == "safe"


def test_forever_needs_a_state():
    with pytest.raises(ValueError, match="writes to none"):
        prove(lambda acc, e: acc + e, Q(0), values(Q, 0, 1), forever=True)


def leaky_average(ring, place, total, x):
    total[0] += x - ring[place[0]]
    ring[place[0]] = x >> 1
    place[0] = (place[0] + 1) % len(ring)


def blend(y, x, gain):
    y[0] = gain * x + (1 - gain) * y[0]


SIGNAL, RING = values(Q, -100, 100), (Q.zeros(16), np.zeros(1, int), Q.zeros(1))


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (moving_average, [*RING, SIGNAL]),
        (slew_limiter, [Q.zeros(1), SIGNAL]),
        (one_pole, [Q.zeros(1), SIGNAL, values(Q, "0.01", "0.5")]),
        (blend, [Q.zeros(1), SIGNAL, values(Q, "0.01", "0.5")]),
    ],
)
def test_these_are_safe_for_ever(kernel, arguments):
    proof = prove(kernel, *arguments, forever=True)
    assert proof.verdict == "safe" and max(x.high for x in proof.lines) >= 100


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (leaky_average, [*RING, SIGNAL]),
        (one_pole, [Q.zeros(1), SIGNAL, values(Q, "0.5", "2.5")]),
        (blend, [Q.zeros(1), SIGNAL, values(Q, "-0.5", "0.5")]),
    ],
)
def test_their_unsound_twins_are_not(kernel, arguments):
    assert prove(kernel, *arguments, forever=True).verdict == "fails"


def steered(state, inputs, way, gain):
    position, flags = state
    position[inputs[0, 0]] += way.x * gain * inputs[1, 0] * flags[0]


@pytest.mark.parametrize(("gain", "is_safe"), [(10, True), (400, False)])
def test_both_tools_take_the_same_arguments(gain, is_safe):
    inputs = numpy_strategies.arrays(np.int8, (2, 1), elements=st.integers(0, 3))
    state = arrays(Q, 4, -1, 1), numpy_strategies.arrays(bool, 1)
    arguments = state, inputs, vectors(Q, 2, -30, 30), Q(gain)
    assert prove(steered, *arguments).verdict == ("safe" if is_safe else "fails")
    if is_safe:
        check_kernel(steered, *arguments, effort=0.05)
    else:
        with pytest.raises(AssertionError, match=r"(?s)steered\(\(.*Vec2.*overflows"):
            check_kernel(steered, *arguments, effort=0.05)


def test_the_effort_bounds_the_search():
    calls = []

    def long(x):
        calls.append(x)
        for _ in range(3000):
            x = x / 2

    check_kernel(long, values(Q), effort=0.02)
    assert 4 <= len(calls) <= 80


def test_one_seed_draws_the_same_whatever_is_imported(python, tmp_path):
    (tmp_path / "numbers_.py").write_text("".join(f"A{n} = {n * 7919}\n" for n in range(300)))
    program = """
        import fxjit as fx
        from fxjit.testing import check_kernel, values
        for _ in range(2):
            seen = []
            check_kernel(lambda x: seen.append(x.raw), values(fx.Q16_16), effort=0.3)
            print(hash(tuple(seen)))
            import numbers_
    """
    first, second = python(program).split()
    assert first == second


def test_a_clamp_shows_its_range():
    (line,) = prove(lambda u: fx.clamp(u, -LIMIT, LIMIT), SIGNAL).lines
    assert (line.low, line.high) == (-2, 2)


def test_the_advice_fits():
    narrow = prove(lambda x: x * x, values(Q, 0, 200))
    whole = prove(lambda x: x + x, values(Q))
    assert "wider" in repr(narrow) and "wider" not in repr(whole)
    advice = repr(profile(lambda x: 1 / x, Q.ulp))
    assert "divisor" in advice and "multiply" not in advice


R = fx.Format(6, 26)


def ring(y, before, x):
    return R("0.55") * x + R("1.8") * y - R("0.95") * before, y


def in_memory(past, block, n):
    for i in range(n):
        past[0], past[1] = ring(past[0], past[1], block[i])


def in_variables(past, block, n):
    y, before = past[0], past[1]
    for x in block[:n]:
        y, before = ring(y, before, x)
    past[0], past[1], past[2] = y, before, y / 2


def turned_between_blocks(past, block, n):
    in_memory(past, block, n)
    past[1] = -past[1]


def half_forgotten(past, block, n):
    y, before = past[0], R(0)
    for i in range(n):
        y, before = ring(y, before, block[i])
    past[0] = y


@pytest.mark.parametrize("kernel", [in_memory, in_variables])
@pytest.mark.parametrize("lengths", [(1, 2), (0, 256)])
def test_blocks_of_any_length(kernel, lengths):
    def proved(most):
        block = arrays(R, 256, f"-{most}", most)
        return prove(kernel, R.zeros(3), block, st.integers(*lengths), forever=True)

    response = [0, 0.55]
    for _ in range(2000):
        response.append(1.8 * response[-1] - 0.95 * response[-2])
    proof, worst = proved("0.4"), 1.8 * 0.4 * np.abs(response).sum()
    assert proof.verdict == "safe" and worst <= max(x.high for x in proof.lines) < 1.1 * worst
    assert proved("0.5").verdict != "safe"


@pytest.mark.parametrize("kernel", [turned_between_blocks, half_forgotten])
def test_a_block_that_does_not_go_on_from_the_last(kernel):
    block, past = arrays(R, 2, "-0.01", "0.01"), R.zeros(3)
    with pytest.raises(OverflowError):  # noqa: PT012
        for _ in range(100):
            kernel(past, R.full(2, "0.01"), 1)
    assert prove(kernel, R.zeros(3), block, st.integers(1, 2), forever=True).verdict != "safe"


@pytest.mark.parametrize(("name", "bits"), [("Q15", 15), ("Q31", 31), ("q15_t", 15)])
def test_formats_as_firmware_names_them(name, bits):
    assert argument_from(f"-1:0.5:{name}", fx).format == fx.Format(1, bits)


def test_a_profile_of_python_that_holds_structs():
    @fx.struct
    class Body:
        mass: fx.Fixed = Q(3)

    held = [(Body(),)]

    def run():
        try:
            return held[0][0].mass * 2
        except KeyError:
            return None

    assert profile(run).lines[0].high == 6
