"""Calls a compiled function's IR in the interpreter, in place of its machine code."""

from typing import Any

from fxjit._backends.llvm import flag
from fxjit._backends.llvm.target import target
from fxjit._frontend import Translation
from fxjit._ir.interpreter import interpret
from fxjit._passes.vectorize.planning import planned
from fxjit._routines.boxing import to_python
from fxjit._routines.types import flattened


def interpreted(translation: Translation, *arguments: Any, with_lanes: bool = False) -> Any:
    """With lanes, its helpers still have none but those that its own loops give them."""
    function, heap = translation.function, list[Any]()
    function = planned(function, target().register_lanes).function if with_lanes else function
    inputs: Any = flattened(list(translation.parameters.values()), arguments)
    outcome = interpret(function, inputs, heap)
    flag.byte.value |= outcome.flagged
    if raised := outcome.raised:
        assert raised.error and raised.line
        kind = type(raised.error.make(*raised.operands)) if raised.error.make else raised.error[0]
        raise kind(f"({raised.line.file}, line {raised.line.number})")
    return to_python(translation.result.build(iter(outcome.outputs)), lambda view: heap)
