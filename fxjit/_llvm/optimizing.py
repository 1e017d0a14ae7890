"""How LLVM optimises a library whose code all comes from the IR."""

from typing import Any


def optimize_once(library: Any) -> None:
    pass
