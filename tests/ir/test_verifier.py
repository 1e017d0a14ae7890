"""The verifier refuses each kind of malformed function."""

from dataclasses import replace

import pytest

from fxjit._ir.function import Edge
from fxjit._ir.interpreter import interpret
from fxjit._ir.lanes import LANE
from fxjit._ir.node import leaf
from fxjit._ir.recording import recording
from fxjit._ir.structure import State, finished, repeat
from fxjit._ir.verifier import Malformed, verified
from fxjit._passes.printing import text


def triangle():
    """Its blocks are the entry, the loop's header, its body, and the end."""
    with recording() as recorder:
        n = leaf("n", 0, 100)
        total = repeat(n, lambda i, total: [total + i & 0xFFFF], State(0, 0, 0xFFFF))
    return finished(recorder, "triangle", [n], total)


def with_block(function, n, **changes):
    blocks = list(function.blocks)
    blocks[n] = replace(blocks[n], **changes)
    return replace(function, blocks=tuple(blocks))


def test_a_sound_function_passes_runs_and_prints():
    assert interpret(verified(triangle()), [100]).outputs == [4950]
    assert "triangle" in text(triangle())


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda f: replace(f, inputs=()), "nothing gives n a value"),
        (lambda f: replace(f, inputs=f.inputs * 2), "two places"),
        (lambda f: replace(f, outputs=(LANE + 1,)), "nothing gives"),
        (lambda f: replace(f, outputs=(f.blocks[1].header.index,)), "may have no value"),
        (lambda f: with_block(f, 0, edges=(Edge(1, (-1,)),)), "out of its range"),
        (lambda f: with_block(f, 0, edges=(Edge(1, ()),)), "too few"),
        (lambda f: with_block(f, 1, condition=f.inputs[0]), "not 0 or 1"),
        (lambda f: with_block(f, 0, returns=True), "several blocks return"),
    ],
)
def test_a_malformed_one_does_not(spoil, fault):
    with pytest.raises(Malformed, match=fault):
        verified(spoil(triangle()))
