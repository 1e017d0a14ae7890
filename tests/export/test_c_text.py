"""The C reads as a person would write it, and no name or macro changes what it means."""

import re
import shutil

import numpy as np
import pytest

import fxjit as fx
from fuzz.toolchains import WARNINGS, loaded_with
from tests.export.conftest import output, require, toolchain
from tests.export.test_functions import exported
from tests.support import plain

Q = fx.Q16_16
GAIN, WEIGHTS = Q("1.5"), Q.array([1, 2, 3, 4])


@fx.struct
class Camera:
    near: fx.Fixed = Q(1)
    far: fx.Fixed = Q(100)
    I: int = 3  # noqa: E741
    M_PI: int = 4
    DEBUG: fx.FixedArray = Q.zeros((4, 2))


def weighted(camera, samples, limit):
    total = Q(0)
    for i in range(len(samples)):
        if samples[i] > limit:
            break
        elif samples[i] < 0 and camera.I:
            continue
        total += samples[i] * WEIGHTS[i] * GAIN
        camera.DEBUG[i, 1] = total
    else:
        total = -total
    while total > camera.far:
        total /= 2
    return total


def test_it_has_the_users_loops_and_names():
    export = exported(weighted, Camera(), Q.zeros(4), Q(0))
    source = export._program().source
    code = re.sub(r"/\*.*?\*/", "", source[source.index("static int user_weighted") :])
    wanted = (
        *(
            "for (uint32_t i = 0; i < 4u; i++)",
            "break;",
            "while (",
            "int32_t total",
            "WEIGHTS[i]",
            "GAIN",
        ),
        *("x_Camera *", "const int32_t *", "samples[i]", "camera->DEBUG[i][1]", "camera->far"),
    )
    assert [x for x in wanted if x not in code] == []
    assert [x for x in ("goto", "FX_ADDRESS", "FX_OFFSET") if x in code] == []
    for samples in [1, 2, 3, 4], [50, -1, 60, 99], [1, 99, 1, 1]:
        found, wanted = (
            (f(camera := Camera(), Q.array(samples), Q(70)), camera)
            for f in (export.load().f, weighted)
        )
        assert found == wanted


def leaves_two_loops(a, n):
    total = 0
    for row in a:
        if any(x == n for x in row):
            continue
        for x in row:
            if x > n and (x % 2 or total > 9):
                return total, x, 1
            total, n = n, total + x  # each needs what the other was
    return total, n, 0


def test_jumps_and_swaps():
    a = np.arange(12).reshape(3, 4)
    with loaded_with(exported(leaves_two_loops, a, 0), toolchain("gcc, sanitized")) as c:
        for n in range(-2, 14):
            assert plain(c.f(a, n)) == plain(leaves_two_loops(a, n))


def test_a_long_chain_of_branches_stays_shallow(python):
    arms = "".join(
        f"    {'el' * bool(n)}if a[{n} % len(a) + k] == {n}: k += {n}\n" for n in range(300)
    )
    program = f"""import numpy as np, fxjit as fx
def f(a, k):
{arms}    return k
(export := fx.Export("x")).add(f, a := np.full(9, 299), 0)
depth = max(len(x) - len(x.lstrip()) for x in export._program().source.splitlines())
print(export.load().f(a, 0), depth < 200)"""
    assert python(program) == "299 True"


data, table, memset = np.array([1000, 2000]), np.array([10, 20]), np.array([100, 200])


def test_no_name_hides_another():
    def f(i, j, data_table, table_table_2):
        status = scratch = X_SCRATCH = fx_block = i + 1
        t5 = data[i] + table[j] + memset[j] + data_table[0] + table_table_2
        return t5 + status + scratch + X_SCRATCH + fx_block + np.zeros(99, int)[j]

    assert exported(f, 0, 0, np.array([2]), 0).load().f(0, 1, np.array([2]), 30) == 1256


def test_a_new_array_in_a_lambda():
    def f(x, n):
        return (lambda a: a[n])(Q.full(5, x))

    assert exported(f, Q(0), 0).load().f(Q(7), 4) == 7


def test_a_hosts_macros_change_nothing(tmp_path):
    exported(weighted, Camera(), Q.zeros(4), Q(0)).write(tmp_path)
    (tmp_path / "main.c").write_text(
        """#include <complex.h>
        #define near
        #define far
        #define M_PI 3.14
        #define DEBUG 1
        #define limit 5
        #define X_H
        #include "x.h"
        int main(void) { return sizeof(x_Camera) != 56 || DEBUG + limit != 6; }"""
    )
    output("gcc", *WARNINGS.split(), "main.c", "x.c", cwd=tmp_path)
    output("./a.out", cwd=tmp_path)


def test_a_dll_has_its_functions(tmp_path):
    require(shutil.which("clang"), "clang")
    exported(weighted, Camera(), Q.zeros(4), Q(0)).write(tmp_path)
    flags = "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-Wall", "-Werror", "-S", "-o-"
    found = re.findall(r"/EXPORT:(\w+)", output("clang", *flags, "x.c", cwd=tmp_path))
    assert {"x_f", "x_error", "x_hash", "x_Camera_load"} <= set(found)


def test_the_compiler_may_have_a_launcher(monkeypatch):
    monkeypatch.setenv("CC", "env gcc")
    assert exported(lambda x: x + 1, 0).load().f(2) == 3


def test_without_snapshots():
    export = exported(weighted, Camera(), Q.zeros(4), Q(0), snapshots=False)
    program = export._program()
    assert not re.search("hash|checksum", program.header + program.source)
    assert export.load().f(Camera(), Q.array([1, 0, 0, 0]), Q(9)) == Q("-1.5")


def scaled(block, rows, gain):
    block *= gain
    return len(block), block.sum(), rows[-1, 1] if len(rows) else -1


def test_the_caller_chooses_a_length():
    export = fx.Export("x")
    export.add(scaled, Q.zeros(8), np.zeros((3, 2), int), Q(0), sized=["block", "rows"])
    header, run = export._program().header, export.load().scaled
    assert re.search(
        r"int32_t \*block,\s+size_t block_len,\s+const int64_t \*rows,\s+size_t", header
    )
    for n, k in (8, 3), (3, 1), (0, 0):
        rows = np.arange(2 * k).reshape(k, 2)
        found, wanted = (
            plain((f(block := Q.array(np.arange(n)), rows, Q(2)), block)) for f in (run, scaled)
        )
        assert found == wanted
    with pytest.raises(ValueError, match="block is at most 8"):
        run(block := Q.full(9, 1), rows, Q(2))
    assert block.tolist() == [1] * 9
    with pytest.raises(ValueError, match=r"'gain', which is no array.*it has block, rows"):
        export.add(scaled, Q.zeros(8), np.zeros((3, 2), int), Q(0), sized="gain", name="other")


def test_arrays_that_are_only_read_may_be_one():
    run, v = exported(lambda a, b: Q.dot(a, b), Q.zeros(2), Q.zeros(2)).load().f, Q.array([3, 4])
    assert run(v, v) == 25


def test_it_has_the_constants_of_the_compiled_function():
    gain, offsets = Q(7), Q.array([1])
    compiled = fx.jit(lambda x: x * gain + offsets[0])
    assert compiled(Q(2)) == 15
    gain, offsets[0] = Q(1), 0
    assert (exported(compiled, Q(0)).load().f(Q(2)), compiled(Q(2))) == (15, 15)
    later = fx.jit(lambda x: x * gain)
    export, gain = exported(later, Q(0)), Q(5)
    assert export.load().f(Q(2)) == later(Q(2)) == 2


@pytest.mark.parametrize(
    ("kind", "norm", "F", "shape"),
    [
        ("rfft", "forward", fx.Format(1, 15, overflow="saturate"), (256,)),
        ("fft", "backward", fx.Format(8, 4, overflow="saturate"), (16, 2)),
        ("ifft", "backward", fx.Format(16, 0, signed=False, overflow="saturate"), (2, 32, 2)),
        ("irfft", "backward", fx.Format(4, 12, overflow="saturate"), (33, 2)),
    ],
)
def test_a_narrow_transform_needs_little_scratch(kind, norm, F, shape):
    """Impulses and ramps have ties, which only the exact sums decide."""
    run, chance = getattr(F, kind), np.random.default_rng(0)

    def f(a):
        return run(a, norm=norm)

    export, size = exported(f, F.zeros(shape)), int(np.prod(shape))
    assert export._program().scratch < 14 * size + 200
    raws = [chance.integers(F.min.raw, F.max.raw >> n % 8, size) for n in range(60)]
    raws += [np.eye(1, size, n)[0] * 2**k for n in (0, 1, 6) for k in range(3, 9)]
    raws += [np.arange(size), np.full(size, F.min.raw), np.full(size, F.max.raw)]
    with loaded_with(export, toolchain("gcc, sanitized, plain")) as c:
        for raw in raws:
            a = F.from_raw(raw.astype(F.dtype).reshape(shape))
            assert plain(c.f(a)) == plain(f(a))


@pytest.mark.slow
def test_an_avr_keeps_its_tables_in_flash_and_has_the_same_bits(tmp_path):
    require(shutil.which("avr-gcc") and shutil.which("simavr"), "avr-gcc and simavr")

    def f(x, n):
        return fx.sin(x) * WEIGHTS[n]

    exported(f, Q(0), 0).write(tmp_path)
    raws = 94520, 94521, -487425461, 2**31 - 1
    tests = " && ".join(f"is({x}L, {f(Q.from_raw(x), 2).raw}L)" for x in raws)
    (tmp_path / "main.c").write_text(
        f"""#include <avr/io.h>
        #include <avr/sleep.h>
        #include "x.h"
        static int is(int32_t x, int32_t wanted) {{ return !x_f(x, 2, &x, 0) && x == wanted; }}
        int main(void) {{
            UCSR0B = 1 << TXEN0;
            for (const char *text = {tests} ? "right\\n" : "wrong\\n"; *text; UDR0 = *text++)
                loop_until_bit_is_set(UCSR0A, UDRE0);
            sleep_mode();
        }}"""
    )
    output("avr-gcc", "-mmcu=atmega328p", "-Os", "-std=gnu11", "main.c", "x.c", cwd=tmp_path)
    assert int(output("avr-size", "a.out", cwd=tmp_path).split()[7]) < 500  # of data
    run = "simavr -m atmega328p -f 16000000 a.out 2>&1"
    assert "right" in output("sh", "-c", run, cwd=tmp_path)
