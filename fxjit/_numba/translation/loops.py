"""One `for` loop of a function, with what it takes from Numba's variables and gives back."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numba
from numba import types
from numba.core import ir

from fxjit._ir.primitives import clip
from fxjit._ir.program import Carried
from fxjit._ir.recording import active, recording
from fxjit._ir.word import Word, leaf
from fxjit._llvm.inputs import range_of
from fxjit._llvm.numba_values import held_as
from fxjit._loops.iterations import HeldBack, Iterations, new_index
from fxjit._numba.kinds import FixedArrayIterator, FixedArrayType
from fxjit._numba.symbols import Range, fresh
from fxjit._numba.translation.control import Carrier, Shared, Walker
from fxjit._numba.translation.expressions import described
from fxjit._numba.translation.frames import Frame, users_name
from fxjit._numba.translation.sequences import Items, items_of, numbered, zipped


@dataclass(frozen=True)
class Translation:
    iterations: Iterations
    iterator: str
    iterator_words: list[Word]
    variables: dict[str, list[Word]]
    constants: list[tuple[Any, types.Type, list[Word]]]
    carried: dict[str, list[Carried]]
    helpers: list[Frame]


def translated(frame: Frame, header: int) -> Translation:
    iterator = frame.iterator_of(header)
    if iterator is None:
        raise HeldBack(
            "is a `while` loop, and lanes need to know the number of iterations", frame.line(header)
        )
    with recording() as recorder:
        recorder.line = frame.line(header)
        recorder.observer = partial(frame.watcher.on_lanes, recorder) if frame.watcher else None
        shared = Shared(recorder, {}, [])
        walker, values, words = Walker(frame, shared), {}, {}
        for name in sorted(
            frame.live[header] & (frame.used_in(header) | frame.assigned_in(header))
        ):
            source, kind = frame.definition(name), frame.types[name]
            if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
                values[name] = walker.evaluator.constant(source.value, kind)
            else:
                values[name], words[name] = fresh(kind, _name_of(frame, name))
        iterator_words: list[Word] = []
        source = frame.definition(iterator)
        if getattr(source, "op", None) != "getiter":
            raise HeldBack("goes on with an iterator that was begun elsewhere", recorder.line)
        items = _items(frame, source.value.name, frame.types[iterator], iterator_words)
        index, carrier = new_index(), Carrier(frame, header, values)
        walker.only = frame.loops[header]
        region = walker.region(
            header, walker.only, carrier.variables, lambda: (items.item(index), 1)
        )
        carried = carrier.close(region)
    lines = {
        x.word: carrier.line_that_sets(name)
        for name, parts in carrier.carried.items()
        for x in parts
    }
    iterations = Iterations(index, items.count, tuple(recorder.body), tuple(carried), lines)
    constants = [(value, kind, words) for value, kind, _, words in shared.constants.values()]
    return Translation(
        iterations, iterator, iterator_words, words, constants, carrier.carried, shared.helpers
    )


def _name_of(frame: Frame, variable: str) -> str:
    source = frame.definition(variable)
    if variable.startswith("$") and getattr(source, "op", None) == "getattr":
        return f"{_name_of(frame, source.value.name)}.{source.attr}"
    return source.name if isinstance(source, ir.Arg) else users_name(variable)


def _items(frame: Frame, variable: str, kind: types.Type, words: list[Word]) -> Items:
    """Of a new iterator over `variable`. Its words are added in the order of `iterator_state`."""
    source, raw = frame.definition(variable), held_as(kind)
    is_call = getattr(source, "op", None) == "call" and not (source.vararg or source.kws)
    function = getattr(frame.types[source.func.name], "typing_key", None) if is_call else None
    if isinstance(raw, types.RangeIteratorType):
        given = (
            [_constant(frame, x) for x in source.args]
            if function in (range, numba.prange)
            else [None] * 3
        )
        known = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
        state = [
            *(leaf("range", *range_of(raw.yield_type)) for _ in range(2)),
            leaf("count", -(2**63), 2**63 - 1),
        ]
        words += state
        start, step = (
            x if n is None else n for x, n in zip(state, (known[0], known[2]), strict=False)
        )
        count = state[2] if None in known or not known[2] else len(range(*known))
        return Items(clip(count, 0, 2**63 - 1), Range(raw.yield_type, start, 0, step).item, None)
    if isinstance(raw, types.ArrayIterator) and not isinstance(
        frame.types[variable], types.IteratorType
    ):
        array = (
            FixedArrayType(kind.yield_type.format, raw.array_type)
            if isinstance(kind, FixedArrayIterator)
            else raw.array_type
        )
        view, own = fresh(array, _name_of(frame, variable))
        words += own
        return items_of(view)  # type: ignore[return-value]
    if variable.startswith("$") and function is enumerate:
        words.append(start := leaf("number", -(2**63), 2**63 - 1))
        return numbered(
            _items(frame, source.args[0].name, kind.source_type, words),
            start if source.args[1:] else 0,
        )
    if variable.startswith("$") and function is zip:
        return zipped(
            [
                _items(frame, x.name, y, words)
                for x, y in zip(source.args, kind.source_types, strict=True)
            ]
        )
    what = described(frame.types[variable]).removeprefix("uses ")
    if isinstance(frame.types[variable], types.IteratorType | types.BaseTuple):
        what = "a tuple" if isinstance(frame.types[variable], types.BaseTuple) else "an iterator"
    raise HeldBack(f"runs over {what}, and not over a range or an array", active().line)


def _constant(frame: Frame, variable: ir.Var) -> int | None:
    source = frame.definition(variable.name)
    if isinstance(source, ir.Const | ir.Global | ir.FreeVar) and type(source.value) is int:
        return source.value
    return getattr(frame.types[variable.name], "literal_value", None)
