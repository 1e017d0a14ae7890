"""A whole function of the user's."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import ir

from fxjit._backends.llvm.inputs import leaves
from fxjit._backends.llvm.numba_values import can_be_assembled
from fxjit._frontend.control import RESULT, RETURN, Changed, Changing, Walker
from fxjit._frontend.expressions import Evaluator
from fxjit._frontend.frames import Frame, line_of
from fxjit._frontend.portability import NotPortable, described, foreign_part
from fxjit._ir.function import Function
from fxjit._ir.node import Int, Node
from fxjit._ir.recording import Recorder, recording
from fxjit._ir.verifier import verified
from fxjit._numba.symbols import HasNoNodes, arrays_in, fresh, nodes_of


def translate(frame: Frame, external: Any) -> None:
    """Gives the frame its `whole`, if it can have one, and its `obstacle`, unless it is portable.

    The whole has that `external` if it could not take what leads to a `raise`.
    """
    try:
        frame.whole = until_settled(
            lambda recorder, changing: _whole(frame, recorder, changing, external)
        )
    except NotPortable as obstacle:
        frame.obstacle = obstacle.with_traceback(None)
    own = frame.obstacle or _foreign_variable(frame)
    frame.obstacle = own or next((x.obstacle for x in frame.callees() if x.obstacle), None)


def until_settled(record: Callable[[Recorder, Changing], Function]) -> Function:
    changing: Changing = set()
    while True:
        with recording() as recorder:
            try:
                return verified(record(recorder, changing))
            except Changed:
                pass


def function_of(
    frame: Frame, recorder: Recorder, inputs: list[Node], outputs: list[Int], **more: Any
) -> Function:
    keeps_order = frame.checks.indices or frame.watcher is not None
    blocks = tuple(recorder.blocks)
    return Function(
        frame.name,
        tuple(inputs),
        blocks,
        tuple(outputs),
        threads=frame.threads,
        keeps_order=keeps_order,
        marks=recorder.marks,
        **more,
    )


def _whole(frame: Frame, recorder: Recorder, changing: Changing, external: Any) -> Function:
    arguments = [fresh(kind, name) for name, kind in frame.parameters.items()]
    args, inputs = tuple(x for x, _ in arguments), [x for _, nodes in arguments for x in nodes]
    walker = Walker(Evaluator(frame, recorder, args), changing, may_give_up=True)
    walker.walk(min(frame.blocks), frame.blocks, {})
    result, outputs = None, list[Int]([0] * len(leaves(frame.result, "")))
    if RETURN in walker.arrivals:
        recorder.loop, recorder.line = None, walker.arrivals[RETURN][0].edge.line
        result = walker.merged(walker.arrivals[RETURN], [RESULT], {RESULT: frame.result})[RESULT]
        recorder.blocks[-1].returns = True
        try:
            outputs = nodes_of(frame.result, result)
        except HasNoNodes as error:
            raise NotPortable(described(error.kind), recorder.line) from None
    if not can_be_assembled(frame.result):
        raise NotPortable(described(frame.result), recorder.line)
    if walker.given_up and (arrays_in(result) or RETURN not in walker.arrivals):
        raise walker.given_up
    frame.obstacle = walker.given_up
    made = arrays_in(result if RETURN in walker.arrivals else fresh(frame.result, "")[0])
    arrays = (*arrays_in(args), *made)
    return function_of(
        frame, recorder, inputs, outputs, arrays=arrays, external=walker.given_up and external
    )


def _foreign_variable(frame: Frame) -> NotPortable | None:
    """Also where nothing uses it, or no run can come."""
    for label in frame.order:
        for assignment in frame.blocks[label].find_insts(ir.Assign):
            kind: types.Type = frame.types[assignment.target.name]
            if foreign_part(kind) is not None:
                return NotPortable(described(kind), line_of(assignment))
    return None
