import struct
from collections import namedtuple

import numpy as np
import pytest
import xxhash

import fxjit as fx
from fxjit import sim
from tests.toy import Q, inputs_of, new_toy, step

One = namedtuple("One", "x")


def test_the_checksum_is_as_the_manual_says():
    def field(header, data):
        return xxhash.xxh3_64_intdigest(data, seed=xxhash.xxh3_64_intdigest(header))

    sums = [
        field(
            b"position:Q16.16 floor wrap:2,2", struct.pack("<4i", 65536, -163840, 196608, 262144)
        ),
        field(b"score:int16:1", b"\0\0"),
        field(b"alive:bool:2", b"\1\1"),
        field(b"rng:pcg32:2", struct.pack("<2Q", 0x185706B82C2E03F8, 109)),
    ]
    assert sim.checksum(new_toy()) == xxhash.xxh3_64_intdigest(struct.pack("<4Q", *sums))


def test_the_checksum_sees_values_and_not_memory():
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    same = [x, np.asfortranarray(x), x.astype(">i4"), np.repeat(x, 2, axis=1)[:, ::2]]
    other = [x.reshape(3, 2), x.view(np.uint32), Q.from_raw(x), fx.Format(8, 24).from_raw(x), x[:0]]
    assert len({sim.checksum(One(y)) for y in same}) == 1
    assert len({sim.checksum(One(y)) for y in [x, *other]}) == 6


@pytest.mark.parametrize("field", [1, Q(1), np.zeros(2), [1], None])
def test_a_wrong_field_is_named(field):
    for function in sim.checksum, sim.copy:
        with pytest.raises(TypeError, match="field 'x'"):
            function(One(field))


def test_copy_and_diff():
    state = new_toy()
    twin = sim.copy(state)
    assert sim.diff(state, twin) == []
    twin.position[1, 0], twin.alive[1] = Q("3.5"), False
    twin.rng.next_u32()
    position, alive, rng = sim.diff(state, twin)
    assert (position, alive) == (("position", (1, 0), 3, Q("3.5")), ("alive", (1,), True, False))
    assert (rng.field, rng.index, rng.left) == ("rng", (0,), 0x185706B82C2E03F8)
    assert str(position) == "position[1, 0]: 3.0 (raw 196608) vs 3.5 (raw 229376)"
    assert sim.diff(One(np.zeros(1, "i1")), One(np.zeros(2, "i1"))) == [
        ("x", None, "int8 (1,)", "int8 (2,)")
    ]


def test_a_bool_is_true_whatever_its_byte(tmp_path):
    odd, usual = One(np.array([0, 2, 255], np.uint8).view(bool)), One(np.array([False, True, True]))
    sim.save(tmp_path / "x", odd)
    assert sim.checksum(odd) == sim.checksum(usual) == sim.checksum(sim.load(tmp_path / "x"))
    assert sim.diff(odd, usual) == []
    many = np.tile(odd.x, 50)
    moved = fx.integrate(fx.forces.spring, Q.zeros(150) + 1, Q.zeros(150), Q(1), 1, (many,))[1]
    assert moved.tolist() == (-(Q.zeros(150) + many)).tolist() == [0, -1, -1] * 50


def test_fields_that_share_memory_are_named_wherever_a_copy_would_be_stepped(tmp_path):
    Two, position = namedtuple("Two", "position x"), Q.zeros((4, 2))
    folded = np.lib.stride_tricks.as_strided(np.zeros(9, int), (3, 3), (8, 16))
    for state, names in (
        (Two(position, position[:, 0]), "'position' and 'x'"),
        (Two(One(position[::-1]), position.raw[3]), "'position.x' and 'x'"),
        (One(folded), "field 'x'"),
    ):
        for use in (
            lambda state: sim.sync_test(state, print, []),
            lambda state: sim.Rollback(state, print, 2, ()),
            lambda state: sim.Recorder(tmp_path / "x", state),
        ):
            with pytest.raises(ValueError, match=f"{names} share memory"):
                use(state)
        assert sim.checksum(state) == sim.checksum(sim.copy(state))
    assert not (tmp_path / "x").exists()
    assert sim.sync_test(Two(position[:, 0], position[:, 1]), print, [])


def test_sync_test_finds_state_kept_outside():
    inputs, state, calls = [inputs_of(tick) for tick in range(20)], new_toy(), []

    def leaky(state, inputs):
        step(state, inputs)
        if state.score[0] == 5:
            calls.append(None)
            state.position[0, 1] = len(calls)

    assert sim.sync_test(state, step, inputs).ok
    report = sim.sync_test(state, leaky, inputs, window=3)
    assert (report.ok, report.tick, report.fields) == (False, 5, ["position"])
    assert sim.diff(state, new_toy()) == []


def test_a_scripts_own_state_class_can_be_cached(python, tmp_path):
    program = """
        from typing import NamedTuple
        from numba import njit
        import fxjit as fx

        class State(NamedTuple):
            x: fx.FixedArray

        @njit(cache=True)
        def grow(state):
            state.x[0] += 1
            return state

        print(grow(grow(State(fx.Q16_16.zeros(10**6)))).x[0])
    """
    assert python(program, NUMBA_CACHE_DIR="") == python(program, NUMBA_CACHE_DIR="") == "2.0"
    stored = [file.stat().st_size for file in (tmp_path / "__pycache__").iterdir()]
    assert 0 < max(stored) < 10**6  # the class is in there, but not the state
