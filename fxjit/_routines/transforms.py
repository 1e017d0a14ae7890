"""`Q.fft` and its kin, and `Q.cis` of an array."""

from functools import partial
from typing import Any

from fxjit._fft.batches import batch
from fxjit._fft.deciding import NOWHERE
from fxjit._fft.memory import called, natively
from fxjit._fft.signals import Kind
from fxjit._ir.node import Int
from fxjit._ir.primitives import clip, select, wrap
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import repeat
from fxjit._ops import faults
from fxjit._ops.overflow import is_reported
from fxjit._routines.broadcasting import is_in_c_order, size_of
from fxjit._routines.elementwise import copied
from fxjit._routines.explaining import explained
from fxjit._routines.views import View, new_array
from fxjit._routines.walking import each_row
from fxjit._values import transforms
from fxjit._values.complex_numbers import cis_parts
from fxjit._values.format import Format

_NOT_COMPLEX = Error(ValueError, (transforms.NOT_COMPLEX,))
_NOT_A_LENGTH = Error(ValueError, (transforms.NOT_A_LENGTH,))


def transform(kind: Kind, Q: Format, a: Any, norm: Any = "backward") -> View:
    if not (isinstance(a, View) and a.format and a.ndim):
        raise TypeError(transforms.NOT_AN_ARRAY)
    if not isinstance(norm, str) or norm not in transforms.NORMS:
        raise TypeError(f"{transforms.NOT_A_NORM}, and in compiled code a literal")
    if kind != "rfft" and a.ndim < 2:
        raise TypeError(transforms.NOT_COMPLEX)
    recorder, own = active(), transforms.described(kind, Q, a.format, norm)
    with explained(partial(getattr(Format, kind), Q, norm=norm), a):
        recorder.raise_if(kind != "rfft" and a.shape[-1] != 2, _NOT_COMPLEX)
        *stack, samples = a.shape if kind == "rfft" else a.shape[:-1]
        length = transforms.length_of(kind, samples)
        recorder.raise_if(transforms.is_a_length(length) ^ 1, _NOT_A_LENGTH)
        length, count = clip(length, 2, transforms.LONGEST), size_of(tuple(stack))
        result = new_array((*stack, *own.shapes(length)[1][: 1 if kind == "irfft" else 2]), Q)
        arrays = (a if is_in_c_order(a.array) else copied(a)).array, result.array
        call = transforms.ending(kind, Q._spec)

        def outlined(row: Int) -> None:
            starts = (
                wrap(x.address + row * size_of((*shape, x.item.size)), 64)
                for x, shape in zip(arrays, own.shapes(length), strict=True)
            )
            natively(kind, (own, call), 0, *starts, length, *(x.owner for x in arrays))

        if getattr(recorder.watcher, "outlines", False):
            repeat(count, outlined)
            return result
        recorder.spend(count * length)
        reports = bool(recorder.watcher) or is_reported(Q._spec)
        function = batch(own, (arrays[0].item, arrays[1].item), not recorder.stands_alone, reports)
        (first,) = called(
            function, *(x.address for x in arrays), count, length, *(x.owner for x in arrays)
        )
        if reports:
            beyond = select(first == NOWHERE, 0, Q._spec.max + 1 << 2)
            faults.record(recorder, call(beyond)[1], call.origin)
    return result


def cis(Q: Format, turns: Any) -> Any:
    if not isinstance(turns, View):
        return Q.cis(turns)

    def of_rows(rows: Any) -> None:
        def one(n: Int) -> None:
            for row, x in zip(rows[1:], cis_parts(Q, turns.value(rows[0].load(n))), strict=True):
                row.store((n,), x._raw)

        repeat(rows[0].shape[0], one, is_independent=True)

    result = new_array((*turns.shape, 2), Q)
    with explained(partial(Format.cis, Q), turns):
        each_row([turns, result.part(..., 0), result.part(..., 1)], of_rows)
    return result
