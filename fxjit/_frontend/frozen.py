"""All that a function has read from outside, as it was then.

An export or a proof reads the function again, and must meet the constants of its machine code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fxjit._values.array import FixedArray


class Frozen:
    def __init__(self) -> None:
        self._found: dict[tuple[int, str], tuple[Any, Any]] = {}  # each with its owner, kept alive

    def read(self, owner: Any, name: str, find: Callable[[], Any]) -> Any:
        if (key := (id(owner), name)) not in self._found:
            self._found[key] = owner, find()
        return self._found[key][1]

    def contents(self, x: Any) -> Any:
        """A shallow copy, if it can change."""
        if isinstance(x, np.ndarray | FixedArray):
            return self.read(x, "", lambda: np.array(getattr(x, "_raw", x), order="A"))
        if hasattr(type(x), "_place"):
            return self.read(x, "", x._place.copy)
        return self.read(x, "", x.copy) if type(x) in (list, dict) else x
