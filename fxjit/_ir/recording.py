"""Gathers the statements of the code that is running on words."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fxjit._ir.program import (
    Array,
    Element,
    Error,
    Flag,
    Line,
    Load,
    Place,
    Raise,
    Statement,
    Store,
)
from fxjit._ir.word import Int, leaf, same


class Recorder:
    """Each statement gets the `mask` and the `line` of the moment."""

    def __init__(self) -> None:
        self.body: list[Statement] = []
        self.mask: Int = 1
        self.line: Line | None = None
        self.checks_indices = False  # whether an IndexError is promised
        self.observer: Callable[..., None] | None = None  # of each operation, for a profile

    def add(self, statement: Statement) -> None:
        if not same(statement.mask, 0):
            self.body.append(statement)

    def raise_if(self, condition: Int, error: Error | None, *operands: Int) -> None:
        self.add(Raise(self.mask & condition, error, self.line, operands))

    def flag_if(self, condition: Int) -> None:
        self.add(Flag(self.mask & condition))

    def item(self, array: Array, indices: tuple[Int, ...]) -> Int:
        word = leaf(array.name, *array.item.range)
        self.body.append(Load(self.mask, Element(array, indices), word, self.line))
        return word != 0 if array.holds_bools else word

    def store(self, place: Place, value: Int) -> None:
        self.add(Store(self.mask, place, (value,), self.line))


# While there is one, a fault is recorded and not acted on.
current: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextmanager
def recording() -> Iterator[Recorder]:
    recorder = Recorder()
    token = current.set(recorder)
    try:
        yield recorder
    finally:
        current.reset(token)


def active() -> Recorder:
    recorder = current.get()
    assert recorder is not None
    return recorder
