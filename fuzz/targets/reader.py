"""The replay reader and `Spectator`, on a good file that has been damaged or forged."""

import io
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np
from xxhash import xxh3_64_intdigest

import fxjit as fx
from fuzz.targets.common import Case, Layout
from fxjit import sim
from fxjit.sim._records import Checkpoint, Recording

SECONDS_A_FORMAT = 10.0**6  # it uses none


class _State(NamedTuple):
    x: fx.FixedArray
    alive: Any
    rng: fx.Rng


def draw(data: bytes, layout: Layout) -> Case:
    """The numbers come in threes: where (two bytes), and what to XOR there."""
    way, width = ("damage", "cut", "forge", "forge")[data[0] % 4], (1, 20)[data[0] // 4 % 2]
    return (way, width), list(data[1:16])


def check(what: tuple[str, int], numbers: list[int]) -> None:
    good, payloads = _good(what[1])
    edits = [
        (numbers[n] * 256 + numbers[n + 1], numbers[n + 2]) for n in range(0, len(numbers) - 2, 3)
    ]
    if what[0] == "forge":
        with suppress(sim.ReplayError):  # anything may be refused, but only in that way
            _read(_forged(good, payloads, edits))
        with suppress(sim.ReplayError, sim.DesyncError):
            _watch(_forged(good, payloads, edits))
        return
    data = _edited(good, edits if what[0] == "damage" else [])
    data = data[: edits[0][0] % len(good)] if what[0] == "cut" and edits else data
    with suppress(sim.ReplayError):
        assert _watch(data) == (data == good), "a changed stream passes as finished"
    try:
        events, finished = _read(data)
    except sim.ReplayError as error:
        assert data != good and "\n" not in str(error), error
        return
    assert finished == (data == good), "a changed file passes as finished"
    assert events == _read(good)[0][: len(events)], "a changed file tells another story"


def _read(data: bytes) -> tuple[list[Any], bool]:
    recording = Recording(io.BytesIO(data), "file")
    events = [
        sim.checksum(recording.state(x))
        if isinstance(x, Checkpoint)
        else (x.inputs.tobytes(), x.checksums)
        for x in [recording.take_start(), *recording.events]
    ]
    return events, recording.finished


def _watch(data: bytes) -> bool:
    spectator: sim.Spectator[_State] = sim.Spectator(
        lambda state, inputs: state.rng.below(9), state_type=_State
    )
    for at in range(0, len(data), 50):
        spectator.receive(data[at : at + 50])
        with suppress(AttributeError):  # a forged field may be no Rng
            while spectator.advance():
                pass
    return spectator.finished


def _edited(data: bytes, edits: list[tuple[int, int]]) -> bytes:
    changed = bytearray(data)
    for where, bits in edits:
        changed[where % len(data)] ^= bits
    return bytes(changed)


def _forged(good: bytes, payloads: list[bytes], edits: list[tuple[int, int]]) -> bytes:
    rest, file = io.BytesIO(_edited(b"".join(payloads), edits)), good[:15]
    chain = xxh3_64_intdigest(file)
    for payload in (rest.read(len(x)) for x in payloads):
        size, chain = len(payload).to_bytes(4), xxh3_64_intdigest(payload, chain)
        file += b"\x93\xce" + size + b"\xc6" + size + payload + b"\xcf" + chain.to_bytes(8)
    return file


@cache
def _good(width: int) -> tuple[bytes, list[bytes]]:
    """Wide inputs make a file of short rows."""
    state = _State(fx.Q16_16.zeros((2, 1)), np.ones(2, bool), fx.Rng(1))
    with tempfile.TemporaryDirectory() as folder:
        with sim.Recorder(Path(folder, "x"), state, checkpoint_every=2) as recorder:
            for _ in range(3):
                recorder.record([state.rng.below(9)] + [0] * (width - 1))
        data = Path(folder, "x").read_bytes()
    _, *frames = msgpack.Unpacker(io.BytesIO(data))
    return data, [payload for _, payload, _ in frames]
