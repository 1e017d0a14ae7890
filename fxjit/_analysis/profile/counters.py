"""Compiled code that counts. Each line and format has a few words of memory at a fixed address.

Lanes keep those as totals. A result that does not fit takes a rare branch, which leaves it to
Python if no int64 holds it.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from fxjit._analysis.profile.tallies import Tally
from fxjit._ir import Int, Node, wrap
from fxjit._ir.function import HostCall
from fxjit._ir.node import same, signed_bits
from fxjit._ir.primitives import wrap_to
from fxjit._ir.program import Array, Element, Item, Line
from fxjit._ir.recording import Recorder
from fxjit._ir.structure import either
from fxjit._ops import measuring
from fxjit._ops.operation import Call
from fxjit._ops.overflow import overflows, wrapped
from fxjit._ops.spec import Spec
from fxjit._settings import mode

_COUNT, _VANISHED, _OVERFLOWED, _LOWEST, _HIGHEST = range(5)
_FOR_PYTHON: list[tuple[Line | None, Call, list[int]]] = []  # with the int64s of each operand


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
# The lowest and the highest operand: by line, fraction bits, whether it is modular, and dtype.
_operands: dict[tuple[Line | None, int, bool, str], Any] = {}
_results: WeakValueDictionary[int, Node] = WeakValueDictionary()  # which their sites have seen


def taken() -> Iterator[tuple[Line, Spec, Tally]]:
    """What has been counted since the last time."""
    for (line, spec), site in list(_sites.items()):
        if site.figures[_COUNT] or site.figures[_OVERFLOWED]:
            yield line, spec, site.tally()
            site.clear()


def operands_taken() -> Iterator[tuple[int, int, bool]]:
    """The extremes since the last time, each with its fraction bits and whether it is modular."""
    for (_, frac_bits, is_modular, dtype), ends in list(_operands.items()):
        if ends[0] <= ends[1]:
            yield from ((x, frac_bits, is_modular) for x in ends.tolist())
            ends[:] = _no_ends(dtype)


def _no_ends(dtype: str) -> Any:
    return np.array([np.iinfo(dtype).max, np.iinfo(dtype).min], dtype)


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
    """A branch that is seldom taken is quicker than a store."""
    for n, beats in (first, operator.lt), (first + 1, operator.gt):
        place = _element(memory, n)
        either(
            beats(value, recorder.item(place.array, (n,))), partial(recorder.store, place, value)
        )


class Counting:
    """The `Watcher` of a profile."""

    def observe(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        for raw, frac_bits in measuring.values_taken(call, raws):
            if not (isinstance(raw, Node) and raw.serial in _results):
                dtype = "i4" if signed_bits(raw) <= 32 else "i8" if signed_bits(raw) <= 64 else "u8"
                key = recorder.line, frac_bits, call.spec.overflow == "modular", dtype
                _widen(recorder, _operands.setdefault(key, _no_ends(dtype)), 0, raw)
        if measuring.computes(call):
            self._count(recorder, call, raws)
            result, _ = call.unobserved(*raws)
            if isinstance(result, Node) and not any(x is result for x in raws):
                _results[result.serial] = result

    def _count(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        (raw, exists), site = measuring.unbounded(call, raws), _site(recorder.line, call.spec)

        def inside() -> None:
            _update(recorder, site.figures, _COUNT, lambda old: old + 1)
            _widen(recorder, site.inside, 0, wrapped(call.spec, raw))
            if not same(vanishes := measuring.vanishes(call, raws, raw), 0):
                _update(recorder, site.figures, _VANISHED, lambda old: old + vanishes)

        def outside() -> None:
            _update(recorder, site.figures, _OVERFLOWED, lambda old: old + 1)
            _widen(recorder, site.figures, _LOWEST, wrap(raw, 64))

        def in_python() -> None:
            parts = list(map(_int64s, raws))
            _FOR_PYTHON.append((recorder.line, call, list(map(len, parts))))
            pieces = tuple(x for part in parts for x in part)
            recorder.add(HostCall(1, partial(_note, len(_FOR_PYTHON) - 1), pieces, recorder.line))

        def otherwise() -> None:
            is_known = 0 if call.operation.name in measuring.CAPPED else wrap(raw, 64) == raw
            either(exists, lambda: either(is_known, outside, in_python))

        either((exists ^ 1) | overflows(call.spec, raw), otherwise, inside, is_rare=True)

    def of_arrays(self, line: Line | None, run: Callable[..., Any]) -> Callable[..., Any]:
        return partial(_run_at, line, run)

    def spend(self, recorder: Recorder, rounds: Int) -> None:
        pass


def _int64s(x: Int) -> list[Int]:
    """In base 2^63."""
    return [x] if signed_bits(x) <= 64 else [x & 2**63 - 1, *_int64s(x >> 63)]


def _note(request: int, *int64s: int) -> None:
    (line, call, sizes), pieces = _FOR_PYTHON[request], iter(int64s)
    raws = [sum(next(pieces) << 63 * n for n in range(size)) for size in sizes]
    mode.profiler.note(call, raws, line)


def _run_at(line: Line | None, run: Callable[..., Any], *args: Any) -> None:
    mode.profiler.at_line(line, run, *args)
