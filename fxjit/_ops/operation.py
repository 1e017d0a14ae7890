"""A row of the table of operations, and the contract's rules for the ints among its operands.

The rows drive the operators on values and arrays, NumPy's ufuncs, the public functions, and all of
those in compiled code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, TypeAlias, TypeVar

from fxjit._ir import Int, select, wrap
from fxjit._ops.faults import DOES_NOT_FIT, INT_TOO_WIDE, NONE, Origin, Result, first
from fxjit._ops.overflow import fit, wrapped
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

Kernel = TypeVar("Kernel", bound=Callable[..., Result])
Gives: TypeAlias = Literal["value", "bool", "int"]


class Operand(Enum):
    """What an operation takes in one position, and how its kernel gets it."""

    ALIGNED = auto()  # a value, or an int moved up to the format's binary point
    ANY_SCALE = auto()  # a value or an int as it is; the kernel also gets its fraction bits
    LOADED = auto()  # a value, or an int that must fit the format
    NO_VALUE = auto()  # a count, or a number being loaded


ALIGNED, ANY_SCALE, LOADED, NO_VALUE = Operand


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    kernel: Callable[..., Result]
    operands: tuple[Operand, ...]
    spellings: tuple[Callable[..., Any], ...]  # the Python functions and ufuncs that mean it
    gives: Gives
    is_public: bool  # then `fxjit` has a function with its name, and the kernel's docstring

    @property
    def is_function(self) -> bool:
        """Whether it rounds to the nearest value, as `sqrt` does, whatever the format says."""
        return ".functions." in getattr(self.kernel, "__module__", "") or self.name.startswith(
            "direction"
        )


ROWS: dict[str, Operation] = {}


def operation(
    name: str,
    operands: list[Operand],
    *spellings: Callable[..., Any],
    gives: Gives = "value",
    is_public: bool = False,
) -> Callable[[Kernel], Kernel]:
    def add_row(kernel: Kernel) -> Kernel:
        ROWS[name] = Operation(name, kernel, tuple(operands), spellings, gives, is_public)
        return kernel

    return add_row


def public(name: str, *spellings: Callable[..., Any]) -> Callable[[Kernel], Kernel]:
    """For a function of values, to which an int is passed as `Q(n)`."""

    def add_row(kernel: Kernel) -> Kernel:
        operands = [LOADED] * (kernel.__code__.co_argcount - 1)
        return operation(name, operands, *spellings, is_public=True)(kernel)

    return add_row


@operation("load_int", [NO_VALUE])
def load_int(spec: Spec, n: Int) -> Result:
    (low, high), raw = spec.ints, shift_rounded(n, -spec.frac_bits, "half_up")
    return wrapped(spec, raw), select((n >= low) & (n <= high), NONE, DOES_NOT_FIT)


_WIDEST_WHOLE = 97  # bits, with the sign

_PUBLIC_NAMES = {
    "load_int": "Q",
    "load_raw": "from_raw",
    "load_float": "from_float",
    "length3": "length",
    **dict.fromkeys(["cos_of_turns", "sin_of_turns"], "cis"),
    **dict.fromkeys(["dot2", "dot3"], "dot"),
    **{f"direction{n}": "normalized" for n in (2, 3, 4)},
}

# Told of each call and its operands, on every thread. For `fxjit.testing`. One may give the result.
observers: list[Callable[["Call", tuple[Int, ...]], Result | None]] = []


@dataclass(unsafe_hash=True, slots=True)
class Call:
    """An operation fixed to the formats of its result and operands. It takes ints or nodes."""

    operation: Operation
    spec: Spec
    fracs: tuple[int | None, ...]  # each operand's fraction bits; None for an int
    label: str = ""  # what users call it, if it only ends that

    @property
    def origin(self) -> Origin:
        name = self.label or _PUBLIC_NAMES.get(self.operation.name, self.operation.name)
        fracs = [None] if self.operation.name in ("load_int", "load_raw") else self.fracs
        return Origin(self.spec, name, () if self.label or name == "from_float" else tuple(fracs))

    def __call__(self, *raws: Int) -> Result:
        if observers:
            for observer in tuple(observers):
                if own := observer(self, raws):
                    return own
        return self.unobserved(*raws)

    @property
    def on_whole_numbers(self) -> "Call | None":
        """If an int operand can lie between two values: the same call, where it cannot."""
        kinds = zip(self.fracs, self.operation.operands, strict=True)
        if self.spec.frac_bits >= 0 or (None, ALIGNED) not in kinds:
            return None
        fracs = tuple(None if x is None else 0 for x in self.fracs)
        return Call(
            self.operation, Spec(_WIDEST_WHOLE, 0, "floor", "modular", is_unbounded=True), fracs
        )

    def unobserved(self, *raws: Int) -> Result:
        spec, operands, scales = self.spec, [], []
        if spec.frac_bits < 0 and (exactly := self.on_whole_numbers):
            return self._rounded_from(exactly, raws)
        refusal: Int = NONE
        for raw, frac, kind in zip(raws, self.fracs, self.operation.operands, strict=True):
            if frac is None:
                if kind is LOADED:
                    raw, fault = load_int(spec, raw)
                else:
                    narrowed = wrap(raw, 64)
                    fault = NONE if narrowed is raw else select(narrowed == raw, NONE, INT_TOO_WIDE)
                    raw = narrowed << spec.frac_bits if kind is ALIGNED else narrowed
                refusal = first(refusal, fault)
            if kind is ANY_SCALE:
                scales.append(frac or 0)
            operands.append(raw)
        result, fault = self.operation.kernel(spec, *operands, *scales)
        return result, first(refusal, fault)

    def _rounded_from(self, exactly: "Call", raws: tuple[Int, ...]) -> Result:
        spec, pairs = self.spec, zip(raws, self.fracs, strict=True)
        exact, refusal = exactly.unobserved(*(x << -(n or 0) for x, n in pairs))
        if self.operation.gives != "value":
            return exact, refusal
        if self.operation.name == "clamp":
            raw, fault = load_int(spec, exact)
        else:
            raw, fault = fit(spec, shift_rounded(exact, -spec.frac_bits, spec.rounding))
        return raw, first(refusal, fault)

    def __repr__(self) -> str:
        return f"{self.label}{self.operation.name}{self.fracs} in {self.spec!r}"
