"""A counted loop as it was written, and the reason if it cannot have lanes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fxjit._ir.flow import Taint, Varying, defined_in
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import wrap
from fxjit._ir.program import Array, Carried, Element, Line, Load, Statement, Store, nested

MOST_ITERATIONS = 1 << 47  # on lanes, so that float64 divides an index exactly

PRESENT = leaf("present", 0, 1)  # is 0 in a lane that has no iteration to do


class NotVectorizable(Exception):
    """`what` is in the user's terms, and follows the words "line 12"."""

    def __init__(self, what: str, line: Line | None) -> None:
        self.what, self.line = what, line


def new_index() -> Node:
    return leaf("iteration", 0, MOST_ITERATIONS - 1)


@dataclass(frozen=True, eq=False)
class Append:
    """Under `mask` the values go to the arrays at `count`, which then gains 1. That holds while it
    is no more than any of `most`. It runs from `first` to `last`, as a carried node does."""

    count: Node
    first: Int
    last: Node
    mask: Int
    arrays: tuple[Array, ...]
    values: tuple[Int, ...]
    most: tuple[Int, ...]


@dataclass(frozen=True, eq=False)
class Iterations:
    """`for index in range(count): body`. Every place is an `Element`."""

    index: Node
    count: Int
    body: tuple[Statement, ...]
    carried: tuple[Carried, ...] = ()
    lines: Mapping[Node, Line | None] = field(default_factory=dict)  # where each of those is set
    branches: tuple[Int, ...] = ()  # the tests that the user wrote
    appends: tuple[Append, ...] = ()  # at the end of each iteration
    is_short: bool = False  # so that it need not have lanes wherever it runs near an array's ends

    def changes(self) -> Taint:
        """Tells whether a node may differ from one iteration, or inner round, to another."""
        return Taint([self.index, PRESENT, *(x.node for x in self.carried), *defined_in(self.body)])

    def varying(self) -> Varying:
        return Varying(self.body, [self.index, PRESENT, *(x.node for x in self.carried)])

    def accesses(self) -> list[Load | Store]:
        return [x for x in nested(self.body) if isinstance(x, Load | Store)]


def element(access: Load | Store) -> Element:
    assert isinstance(access.place, Element)
    return access.place


def slope(x: Int, index: Node, changes: Taint) -> Int | None:
    """What `x` gains, modulo 2^64, as `index` gains 1; None if that is not always the same."""

    gains: dict[Node, Int] = {index: 1}
    for node in filter(changes, backward_slice([x], gains)):
        if any(changes(y) and y not in gains for y in node.operands):
            return None
        match node.op, node.operands, [gains.get(y, 0) for y in node.operands]:  # type: ignore[arg-type]
            case Op.ADD, _, (a, b):
                gains[node] = a + b
            case Op.SUB, _, (a, b):
                gains[node] = a - b
            case Op.MUL, (p, q), (a, b) if not (changes(p) and changes(q)):
                gains[node] = a * q if changes(p) else b * p
            case Op.SHL, (_, int(count)), (a, _):
                gains[node] = a << count
            case Op.ASSUME | Op.WRAP, _, (a,) if (node.detail or 64) >= 64:
                gains[node] = a
            case Op.AND, (_, mask), (a, _) if same(mask, 2**64 - 1):
                gains[node] = a
            case _:
                return None
    return wrap(gains.get(x, 0), 64)  # type: ignore[arg-type]


def at_iteration(x: Int, index: Node, n: Int) -> Int:
    """An index that has a slope, as an int64, in iteration `n`."""
    return wrap(Substitution({index: n})(x), 64)


def as_short(iterations: Iterations) -> Iterations:
    """It loads fixed and neighbouring elements under no mask, if it does not write their array.
    One test of their indices then serves for all its groups."""
    changes, stores = (
        iterations.changes(),
        [x for x in iterations.accesses() if isinstance(x, Store)],
    )
    written = {element(x).array.address for x in stores}

    def made_sure(x: Statement) -> Statement:
        if not isinstance(x, Load) or element(x).array.address in written:
            return x
        slopes = [slope(index, iterations.index, changes) for index in element(x).indices]
        moving = [n for n in slopes if n is None or not same(n, 0)]
        is_near = len(moving) <= 1 and all(n is not None and same(n, 1) for n in moving)
        return replace(x, mask=1) if is_near else x

    return replace(iterations, body=tuple(map(made_sure, iterations.body)), is_short=True)
