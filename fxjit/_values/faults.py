"""What becomes of a kernel's fault in Python."""

from typing import Any

from fxjit._backends.llvm import flag
from fxjit._ir import recording
from fxjit._ir.node import Int
from fxjit._ops import faults
from fxjit._settings import CHECKS_OVERFLOW, mode


def act_on(fault: Int, origin: faults.Origin, *raws: Any, where: str = "") -> None:
    """Sets the flag or raises, for a fault that is not NONE. While recording, it records that."""
    if (recorder := recording.current.get()) is not None:
        faults.record(recorder, fault, origin, *raws)
    elif fault == faults.FLAGGED:
        flag.byte.value = 1
    elif fault != faults.CHECKED_OVERFLOW or _is_checking():
        assert isinstance(fault, int)
        raise faults.error(fault, origin, *raws, where=where)


def _is_checking() -> bool:
    return CHECKS_OVERFLOW if mode.checks_overflow is None else mode.checks_overflow
