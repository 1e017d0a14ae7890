"""An operation fixed to the formats of its result and operands."""

from dataclasses import dataclass

from fxjit._kernels.faults import INT_TOO_WIDE, NONE, Result
from fxjit._kernels.load import load_int
from fxjit._kernels.spec import Spec
from fxjit._ops.table import ALIGNED, LOADED, SCALED, Operation
from fxjit._words import Int, select, wrap


@dataclass(unsafe_hash=True, slots=True)
class Call:
    """Applies the contract's rules for int operands, then the kernel. On ints or on words."""

    operation: Operation
    spec: Spec
    fracs: tuple[int | None, ...]  # each operand's fraction bits; None for an int

    def __call__(self, *raws: Int) -> Result:
        spec, operands, scales = self.spec, [], []
        refusal: Int = NONE
        for raw, frac, kind in zip(raws, self.fracs, self.operation.operands, strict=True):
            if frac is None:
                if kind is LOADED:
                    raw, fault = load_int(spec, raw)
                else:
                    narrowed = wrap(raw, 64)
                    fault = NONE if narrowed is raw else select(narrowed == raw, NONE, INT_TOO_WIDE)
                    raw = narrowed << spec.frac_bits if kind is ALIGNED else narrowed
                refusal = select(refusal, refusal, fault)
            if kind is SCALED:
                scales.append(frac or 0)
            operands.append(raw)
        result, fault = self.operation.kernel(spec, *operands, *scales)
        return result, select(refusal, refusal, fault)

    def __repr__(self) -> str:
        return f"{self.operation.name}{self.fracs} in {self.spec!r}"
