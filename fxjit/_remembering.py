"""A cache of facts about tuples, by identity, for a state that comes by on every tick."""

import gc
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Fact = TypeVar("Fact")

_MOST_REMEMBERED = 64


def remembered(find: Callable[[Any], Fact]) -> Callable[[Any], Fact]:
    """A tuple cannot be held weakly, so each is held until nothing else holds it."""
    known: dict[int, tuple[Fact, Any]] = {}

    def forget_unused(*_: object) -> None:
        for key, entry in known.copy().items():
            if sys.getrefcount(entry[1]) <= 2:  # the entry's reference, and this call's
                known.pop(key, None)

    @wraps(find, updated=())  # so that it pickles by name, without what it holds
    def recall(fields: Any) -> Fact:
        if entry := known.get(id(fields)):
            return entry[0]
        fact = find(fields)
        forget_unused()
        can_change = any(isinstance(field, (list, set, tuple)) for field in fields)
        if len(known) < _MOST_REMEMBERED and not can_change:
            known[id(fields)] = fact, fields
        return fact

    gc.callbacks.append(forget_unused)
    return recall
