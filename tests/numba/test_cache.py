"""`fx.jit(cache=True)` is never stale."""

import subprocess
import sys

import pytest

PROGRAM = """
    from typing import NamedTuple
    import fxjit as fx
    import helpers, settings

    class State(NamedTuple):
        {fields}

    @fx.jit(cache=True)
    def step(state):
        for i in range(len(state.a)):
            state.a[i] = helpers.outer(state.b[i]) + settings.BIAS

    state = State(*(fx.Q16_16.zeros(40) + n for n in (1, 2)))
    step(state)
    print(state.a[39], len(step.stats.cache_hits), step.explain(state).loops[0].lanes > 1)
"""
HELPERS = """
import numpy as np
from numba import njit
import settings

TABLE = np.array([0, {entry}])

@njit(cache=True)
def inner(x):
    return x {sign} TABLE[1]

@njit
def outer(x):
    return inner(x) * settings.GAIN
"""


def write(folder, entry=10, sign="+", gain=2, bias=0):
    (folder / "helpers.py").write_text(HELPERS.format(entry=entry, sign=sign))
    (folder / "settings.py").write_text(f"import fxjit\nGAIN, BIAS = {gain}, fxjit.Q16_16({bias})")


@pytest.mark.slow
def test_any_change_is_noticed(python, tmp_path):
    program, changes = PROGRAM.format(fields="a: object; b: object"), {}
    write(tmp_path)
    assert [python(program), python(program)] == ["24.0 0 True", "24.0 1 True"]
    for change, wanted in (
        ({"entry": 21}, 46),
        ({"sign": "-"}, -38),
        ({"gain": 3}, -57),
        ({"bias": 1}, -56),
    ):
        write(tmp_path, **(changes := changes | change))
        assert python(program) == f"{wanted}.0 {int('entry' in change)} True"  # data is not in it
    assert python(PROGRAM.format(fields="b: object; a: object")) == "-59.0 0 True"
    assert len(list(tmp_path.rglob("*.fxc"))) == 4  # the latest versions


@pytest.mark.slow
def test_processes_may_race_and_a_damaged_file_is_a_miss(python, tmp_path):
    program = PROGRAM.format(fields="a: object; b: object")
    write(tmp_path)
    python(program)
    (entry,) = tmp_path.rglob("*.fxc")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    racers = [
        subprocess.Popen([sys.executable, "-B", tmp_path / "program.py"], stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert [x.communicate()[0].split()[0] for x in racers] == [b"24.0"] * 3
    assert python(program) == "24.0 1 True"


def test_a_global_that_a_helper_froze_earlier_reaches_no_caller(python):
    program = """
        import os
        from numba import njit
        import fxjit as fx

        GAIN = 1
        scaled = njit(lambda x: x * GAIN)
        if os.environ["EARLY"]:
            scaled(1)
        GAIN = 2
        print(fx.jit(cache=True)(lambda x: scaled(x))(5))
    """
    assert [python(program, EARLY=x) for x in ("yes", "")] == ["10", "10"]


def test_a_helper_from_the_disk_keeps_its_explanation_and_its_callers_lanes(python):
    program = """
        import fxjit as fx

        @fx.jit(cache=True)
        def halved(x):
            for _ in range(3):
                x = x / 2
            return x

        @fx.jit
        def step(a):
            for i in range(len(a)):
                a[i] = halved(a[i])

        a = fx.Q16_16.full(40, 8)
        line = halved.explain(a[0]).loops[0].line
        step(a)
        print(len(halved.stats.cache_hits), line, a[39], step.explain(a).loops[0].lanes > 1)
    """
    assert [python(program), python(program)] == ["0 6 1.0 True", "1 6 1.0 True"]


def test_an_edit_compiles_only_what_it_affects(python, tmp_path):
    program = """
        import fxjit as fx
        {comment}
        def first(a):
            for i in range(len(a)):
                a[i] += {step}

        def second(a):
            for i in range(len(a)):
                a[i] = 10 / a[i]

        @fx.jit(cache=True)
        def step(a):
            first(a)
            second(a)

        step(a := fx.Q16_16.zeros(3))
        try:
            step(a - a - {step})
        except ZeroDivisionError as error:
            print(a[0], str(error).split()[-1], len(step.stats.cache_misses))
    """
    for comment, step, printed, files in (
        ("", 1, "10.0 10) 1", 3),
        ("# a\n        # b", 1, "10.0 11) 0", 3),
        ("", 2, "5.0 10) 1", 4),
    ):
        assert python(program.format(comment=comment, step=step)) == printed
        assert len(list(tmp_path.rglob("*.fxc"))) == files


def test_code_from_the_cache_is_not_taken_for_strict(python):
    source = """
        import os, numba, fxjit as fx

        @fx.jit(cache=True, strict=bool(os.environ["STRICT"]))
        def half(n):
            return n / 2

        try:
            print(half(3))
        except numba.TypingError:
            print("refused")
    """
    assert [python(source, STRICT=x) for x in ("", "1", "")] == ["1.5", "refused", "1.5"]


ON_THE_DISK = """
    import types
    import numba, numpy as np
    from numba.extending import intrinsic, overload, overload_method, register_jitable
    import fxjit as fx

    N = int(open("n").read())
    lazy, handed_on = types.ModuleType("lazy"), types.ModuleType("handed_on")
    handed_on.GAIN, lazy.__getattr__, PART = N, lambda name: getattr(made_up, name), slice(N)
    made_up = types.SimpleNamespace(N=N)
    read = lambda: int(open("n").read())

    def plain(): pass

    @overload(plain)
    def constant():
        n = read()
        return lambda: n

    @overload(np.trim_zeros)
    def of_an_int(x):
        n = read()
        return (lambda x: n) if isinstance(x, numba.types.Integer) else None

    @overload_method(numba.types.Array, "gain")
    def gain(a):
        n = read()
        return lambda a: n

    @intrinsic
    def made(_):
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, read())

    @numba.vectorize([f"int{8 * N}(int64)"])
    def narrowed(x):
        return x

    @register_jitable(error_model=["python", "numpy"][N - 1])
    def quotient(a, b):
        return a // b

    @numba.njit
    def reads_gain(module):
        return module.GAIN

    def divides(a):
        try:
            return quotient(1, a[0]) + 2
        except Exception:
            return 1

    for function in (
        lambda a: len(a[PART]),
        lambda a: reads_gain(handed_on),
        lambda a: 1 + (narrowed(a[0] + 256) > 0),
        divides,
        lambda a: lazy.N,
        lambda a: plain(),
        lambda a: np.trim_zeros(1),
        lambda a: a.gain(),
        lambda a: made(),
    ):
        function.__qualname__ += str(function.__code__.co_firstlineno)
        compiled = fx.jit(cache=True)(function)
        print(compiled(np.zeros(9, int)), len(compiled.stats.cache_hits))
"""


@pytest.mark.slow
def test_what_cannot_be_checked_is_not_kept(python, tmp_path):
    for n, hits in (1, 0), (2, 0), (2, 5):
        (tmp_path / "n").write_text(str(n))
        assert python(ON_THE_DISK).splitlines() == [f"{n} 1"] * hits + [f"{n} 0"] * (9 - hits)
