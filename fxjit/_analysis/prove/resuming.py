"""Under `forever`, a loop of any length may go on in each call just where the last call left it.

Some cells of the state enter the loop as the call found them, and end the call as they left the
loop. For those, all the calls are one long run of that loop, from the state's first values. So one
invariant covers them, where a new one for each call would start from a box, and grow without end.
"""

from fxjit._analysis.prove.memory import Buffer, State
from fxjit._analysis.prove.values import Number, Value, are_same

Cell = tuple[Buffer, int]


class NotResumed(Exception):
    """A cell was changed after its loop, so the analysis must start again without it."""


class Resumption:
    def __init__(self) -> None:
        self.barred: set[Cell] = set()
        self.cells: dict[object, Cell] = {}  # by what they hold at the start of this call
        self.claims: list[tuple[Cell, Number]] = []  # what each must hold at its end

    def begin(self, state: State) -> None:
        self.claims = []
        self.cells = {
            (x.terms, x.offset): (buffer, n)
            for buffer, contents in state.memory.items()
            for n, x in contents.cells.items()
            if isinstance(x, Value) and (buffer, n) not in self.barred
        }

    def cell_of(self, x: Number) -> Cell | None:
        return self.cells.get((x.terms, x.offset)) if isinstance(x, Value) else None

    def end(self, state: State) -> None:
        changed = {
            cell
            for cell, x in self.claims
            if (last := state.cell(*cell)) is None or not are_same(last, x)
        }
        if changed:
            self.barred |= changed
            raise NotResumed
