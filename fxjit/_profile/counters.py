"""Compiled code that counts. Each line and format has a few words of memory at a fixed address.

Lanes keep those as totals, and leave a group in which a result does not fit to the scalar code.
That leaves to Python the rare result that no int64 holds.
"""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from fxjit._ir import Int, Word, maximum, minimum, wrap
from fxjit._ir.primitives import wrap_to
from fxjit._ir.program import Array, Element, Item, Line, Loop, Program
from fxjit._ir.recording import Recorder, recording
from fxjit._ir.word import same, signed_bits
from fxjit._kernels import faults, measuring
from fxjit._kernels.operation import Call
from fxjit._kernels.overflow import wrapped
from fxjit._kernels.spec import Spec
from fxjit._llvm import Value, callbacks, programs
from fxjit._llvm.numba_values import if_set
from fxjit._loops.addresses import one_by_one
from fxjit._profile.tallies import Tally
from fxjit._settings import mode

_COUNT, _VANISHED, _OVERFLOWED, _LOWEST, _HIGHEST = range(5)
_FOR_PYTHON: list[tuple[Line, Call, list[int]]] = []  # with the int64s that make each operand


class _Site:
    def __init__(self, spec: Spec) -> None:
        self.spec, self.figures, self.inside = spec, np.empty(5, np.int64), np.empty(2, spec.dtype)
        self.clear()

    def clear(self) -> None:
        self.figures[:], self.inside[:] = (
            (0, 0, 0, 2**63 - 1, -(2**63)),
            (self.spec.max, self.spec.min),
        )

    def tally(self) -> Tally:
        count, vanished, overflowed, *outside = self.figures.tolist()
        ends = self.inside.tolist() * (count > 0) + outside * (overflowed > 0)
        return Tally(count + overflowed, min(ends), max(ends), overflowed, vanished)


_sites: dict[tuple[Line, Spec], _Site] = {}


def taken() -> Iterator[tuple[Line, Spec, Tally]]:
    """What has been counted since the last time."""
    for (line, spec), site in list(_sites.items()):
        if site.figures[_COUNT] or site.figures[_OVERFLOWED]:
            yield line, spec, site.tally()
            site.clear()


def _site(line: Line | None, spec: Spec) -> _Site:
    assert line
    return _sites.setdefault((line, spec), _Site(spec))


def _element(memory: Any, n: int) -> Element:
    item = Item(8 * memory.itemsize, memory.dtype.kind == "i")
    return Element(_array(memory.ctypes.data, item, len(memory)), (n,))


@cache
def _array(address: int, item: Item, length: int) -> Array:
    return Array("the profile", item, address, (length,), (item.size,), True)


def _update(recorder: Recorder, memory: Any, n: int, change: Callable[[Int], Int]) -> None:
    place = _element(memory, n)
    recorder.store(place, wrap_to(change(recorder.item(place.array, (n,))), *place.item.range))


def _widen(recorder: Recorder, memory: Any, first: int, value: Int) -> None:
    _update(recorder, memory, first, partial(minimum, value))
    _update(recorder, memory, first + 1, partial(maximum, value))


@contextmanager
def _only_if(recorder: Recorder, condition: Int) -> Iterator[Recorder]:
    """Scalar statements behind one branch, as a loop that runs once."""
    yield (inner := Recorder())
    recorder.add(Loop(recorder.mask & condition, (), one_by_one(inner.body, False), 0))


class Counting:
    """The `Watcher` of a profile."""

    def on_lanes(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        raw, _ = measuring.unbounded(call, raws)
        recorder.raise_if(measuring.overflows(call.spec, raw), None)
        site, vanishes = _site(recorder.line, call.spec), measuring.vanishes(call, raws, raw)
        _update(recorder, site.figures, _COUNT, lambda old: old + 1)
        _widen(recorder, site.inside, 0, wrapped(call.spec, raw))
        if not same(vanishes, 0):
            _update(recorder, site.figures, _VANISHED, lambda old: old + vanishes)

    def before_scalars(
        self, lowerer: Any, run: Callable[[], Any], given: Mapping[Word, Value]
    ) -> None:
        context, builder = lowerer.context, lowerer.builder
        seen: list[Any] = []  # how many statements came before, a call, and its operands
        with recording() as original:
            original.observer = lambda *what: seen.append((len(original.body), *what))
            run()
        if not seen:
            return
        recorder, requests = Recorder(), []
        recorder.body, recorder.line = original.body[: seen[0][0]], _line(lowerer)
        for _, call, raws in seen:
            needs_python = _count(recorder, call, raws)
            if not same(needs_python, 0):
                requests.append((needs_python, call, [_int64s(x) for x in raws]))
            recorder.mask &= call.unobserved(*raws)[1] <= faults.FLAGGED
        outputs = [y for mask, _, parts in requests for x in ([mask], *parts) for y in x]
        program = Program(
            tuple(given), one_by_one(recorder.body, context.enable_boundscheck), tuple(outputs)
        )
        on_raise = programs.raising(context, builder)
        values = iter(
            programs.emit(builder, program, list(given.values()), [64] * len(outputs), on_raise)
        )
        for _, call, parts in requests:
            mask, *pieces = (next(values) for _ in range(1 + sum(map(len, parts))))
            _FOR_PYTHON.append((recorder.line, call, list(map(len, parts))))
            with if_set(builder, mask):
                note = partial(_note, len(_FOR_PYTHON) - 1)
                callbacks.call_python(context, builder, note, callbacks.packed(builder, pieces))

    def of_arrays(self, lowerer: Any, run: Callable[..., Any]) -> Callable[..., Any]:
        return partial(_run_at, _line(lowerer), run)


def _count(recorder: Recorder, call: Call, raws: Sequence[Int]) -> Int:
    """Returns whether it has left the result to Python."""
    (raw, exists), site = measuring.unbounded(call, raws), _site(recorder.line, call.spec)
    value, short = wrapped(call.spec, raw), wrap(raw, 64)
    is_known: Int = 0 if call.operation.name in measuring.CAPPED else short == raw
    low, high = (recorder.item(_element(site.inside, n).array, (n,)) for n in range(2))
    _update(recorder, site.figures, _COUNT, lambda old: old + 1)
    with _only_if(recorder, (raw < low) | (raw > high) | (exists ^ 1)) as rarely:
        with _only_if(rarely, exists & (value == raw)) as inside:
            _widen(inside, site.inside, 0, value)
        with _only_if(rarely, (exists & (value == raw)) ^ 1) as outside:
            _update(outside, site.figures, _COUNT, lambda old: old - 1)
        with _only_if(rarely, exists & (value != raw) & is_known) as outside:
            _update(outside, site.figures, _OVERFLOWED, lambda old: old + 1)
            _widen(outside, site.figures, _LOWEST, short)
    with _only_if(recorder, exists & measuring.vanishes(call, raws, raw)) as vanished:
        _update(vanished, site.figures, _VANISHED, lambda old: old + 1)
    return recorder.mask & exists & (value != raw) & (is_known ^ 1)


def _int64s(x: Int) -> list[Int]:
    """In base 2^63."""
    return [x] if signed_bits(x) <= 64 else [x & 2**63 - 1, *_int64s(x >> 63)]


def _line(lowerer: Any) -> Line:
    return Line(lowerer.loc.filename, lowerer.loc.line)


def _note(request: int, address: int) -> None:
    line, call, sizes = _FOR_PYTHON[request]
    pieces = iter((ctypes.c_int64 * sum(sizes)).from_address(address))
    raws = [sum(next(pieces) << 63 * n for n in range(size)) for size in sizes]
    mode.profiler.note(call, raws, line)


def _run_at(line: Line, run: Callable[..., Any], *args: Any) -> None:
    mode.profiler.at_line(line, run, *args)
