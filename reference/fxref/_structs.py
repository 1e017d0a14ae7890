"""Structs and bounded lists, as dataclasses and Python lists.

Numbers, arrays and generators are the caller's own objects. A *place* is anything that can change.
"""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from copy import deepcopy
from enum import Enum
from functools import partial
from typing import Any

_parts: dict[int, Any] = {}  # the places that are fields or items


def forget() -> None:
    """Lets go of all that has been made so far."""
    _parts.clear()


def _is_place(x: Any) -> bool:
    return any(hasattr(x, y) for y in ("_defaults", "__setitem__", "next_u32"))


def _new_part(x: Any) -> Any:
    own = int(x) if hasattr(x, "item") and not _is_place(x) else deepcopy(x)
    _parts[id(own)] = own
    return own


def _stored(default: Any, old: Any, new: Any) -> Any:
    """What a field holds once `new` has been copied into it."""
    if isinstance(default, List):
        for slot, item in enumerate(new.slots):
            old.put(slot, item)
        old.length = new.length
    elif hasattr(default, "_defaults"):
        for name, own in default._defaults.items():
            vars(old)[name] = _stored(own, getattr(old, name), getattr(new, name))
    elif hasattr(default, "next_u32"):
        old.__setstate__(new.__reduce__()[2])
    elif _is_place(default):
        old[...] = new
    else:
        return _number(default, new)
    return old


def _number(default: Any, new: Any) -> Any:
    if hasattr(default, "format") and isinstance(new, int):
        return default.format(int(new))
    if isinstance(default, bool | Enum) or not hasattr(default, "__index__"):
        return new
    bits = 8 * getattr(default, "itemsize", 8)
    lowest = 0 if "uint" in type(default).__name__ else -(2 ** (bits - 1))
    if not lowest <= new < lowest + 2**bits:
        raise OverflowError
    return int(new)


def _assigned(default: Any, old: Any, new: Any) -> Any:
    if _is_place(new) and id(new) in _parts and new is not old:
        raise TypeError
    return _stored(default, old, new)


def _zeroed(x: Any) -> Any:
    if isinstance(x, List):
        x.slots, x.length = list(map(_zeroed, x.slots)), 0
    elif hasattr(x, "_defaults"):
        vars(x).update({name: _zeroed(y) for name, y in vars(x).items()})
    elif hasattr(x, "next_u32"):
        x.__setstate__([0, 0])
    elif _is_place(x):
        x[...] = 0
    else:
        return type(x)(0) if isinstance(x, bool | Enum) else x * 0
    return x


def struct(cls: Any) -> Any:
    cls._defaults = {name: vars(cls)[name] for name in cls.__annotations__}
    for name, default in cls._defaults.items():
        setattr(cls, name, dataclasses.field(default_factory=partial(deepcopy, default)))

    def assign(self: Any, name: str, value: Any) -> None:
        default = cls._defaults[name]
        if name in vars(self):
            vars(self)[name] = _assigned(default, vars(self)[name], value)
        else:
            vars(self)[name] = _stored(default, _new_part(default), value)

    cls.__setattr__, cls.__eq__ = assign, lambda a, b: type(a) is type(b) and plain(a) == plain(b)
    cls.copy = cls.__deepcopy__ = lambda self, *_: cls(**vars(self))
    return dataclasses.dataclass(cls, eq=False)


class List:
    """It has a slot for each item that it can hold. The slots stay, and the values move."""

    def __init__(self, item: Any, capacity: int) -> None:
        self.example, self.capacity = item() if isinstance(item, type) else item, capacity
        self.slots, self.length = [_zeroed(_new_part(self.example)) for _ in range(capacity)], 0

    def put(self, slot: int, item: Any) -> None:
        self.slots[slot] = _stored(self.example, self.slots[slot], item)

    def _become(self, items: list[Any]) -> None:
        for slot, item in enumerate(list(map(deepcopy, items))):
            self.put(slot, item)
        for slot in range(len(items), self.length):
            self.slots[slot] = _zeroed(self.slots[slot])
        self.length = len(items)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, i: Any) -> Any:
        return self.slots[: self.length][i]

    def __setitem__(self, i: int, item: Any) -> None:
        slot = range(self.length)[i]
        self.slots[slot] = _assigned(self.example, self.slots[slot], item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, List) and plain(self) == plain(other)

    def copy(self, *_: Any) -> "List":
        new = List(self.example, self.capacity)
        return _stored(self, new, self)  # type: ignore[no-any-return]

    __deepcopy__ = copy

    def append(self, item: Any) -> None:
        self.put(self.length, item)
        self.length += 1

    def pop(self, i: int = -1) -> Any:
        items = self[:]
        item = deepcopy(items.pop(i))
        self._become(items)
        return item

    def clear(self) -> None:
        self._become([])

    def swap(self, i: int, j: int) -> None:
        items = self[:]
        items[i], items[j] = items[j], items[i]
        self._become(items)

    def keep(self, test: Callable[[Any], Any]) -> None:
        self._become([x for x in self[:] if test(x)])

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._become(sorted(self[:], key=key, reverse=reverse))


def plain(x: Any) -> Any:
    """As nested lists of raw ints. It takes any implementation's structs and lists."""
    if dataclasses.is_dataclass(x):
        return [plain(getattr(x, y.name)) for y in dataclasses.fields(x)]
    if hasattr(x, "capacity"):
        return [plain(x[i]) for i in range(len(x))]
    if hasattr(x, "next_u32"):
        return x.__reduce__()[2]
    raw = x.value if isinstance(x, Enum) else getattr(x, "raw", x)
    return raw.tolist() if hasattr(raw, "tolist") else list(raw) if isinstance(raw, tuple) else raw


def columns(x: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Its fields as a state: each dotted name, with nested lists of raw ints."""
    if isinstance(x, List):
        yield f"{name}len", x.length
        rows = [*x[:], *(_zeroed(deepcopy(y)) for y in x.slots[x.length :])]
        for column in zip(*(columns(y, f"{name}items.") for y in rows), strict=True):
            yield column[0][0], list(map(operator.itemgetter(1), column))
    elif hasattr(x, "_defaults"):
        yield from (y for own in x._defaults for y in columns(getattr(x, own), f"{name}{own}."))
    else:
        yield name.removesuffix("."), plain(x)
