"""The C names of all that an export makes public."""

from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache

from fxjit._backends.c.text import Names, spelled
from fxjit._export.entries import Entry
from fxjit._export.layouts import Cell, Layout, Numbers, Struct
from fxjit._routines.types import Maybe
from fxjit._values.rng import Rng
from fxjit._values.structs.layouts import Group
from fxjit._values.structs.lists import List

STATE_FUNCTIONS = "checksum", "checksums", "load", "save"


def _class_name(layout: Struct) -> str:
    """Empty for one that is named after where it is."""
    if layout.kind is List:
        item = layout.group.parts[1]  # type: ignore[union-attr]
        return (
            f"{item.kind.__name__}_List"
            if isinstance(item, Group) and item.capacity is None
            else ""
        )
    return (
        ""
        if layout.kind in (tuple, Maybe)
        else layout.kind.__name__ + "_columns" * bool(layout.axes)
    )


class Naming:
    """A name that is the user's own must be free. One that is derived gives way."""

    def __init__(self, prefix: str, entries: Sequence[Entry]) -> None:
        self.prefix, self.names = prefix, Names(prefixes=[f"{prefix.upper()}_"])
        self.owners: dict[str, str] = {}
        self.types: dict[Layout | type[Rng], str] = {}  # each after those in it
        self.enums: dict[type[Enum], str] = {}
        self.states = {x: y for entry in entries for x, y in entry.states.items()}
        self.members = cache(self._members)
        for own in "error", "hash":
            self._claim(f"{prefix}_{own}", f"the export's own `{own}`")
        self.scratch, self.api, self.building = map(self.macro, ["SCRATCH", "API", "BUILDING"])
        self.guard = self.names.new(f"FXJIT_EXPORT_{prefix}_H")  # which no host's header has
        self.functions = {
            x: self._claim(f"{prefix}_{x.name}", f"the function `{x.name}`") for x in entries
        }
        self._classes: dict[str, type] = {}
        for entry in entries:
            for name, layout in [*entry.parameters.items(), ("result", entry.result)]:
                self._visit(layout, f"{entry.name}_{name}")

    def macro(self, *parts: str) -> str:
        return self.names.new(spelled("_".join([self.prefix, *parts])).upper())

    def short(self, layout: Layout) -> str:
        """A type's name, without the prefix."""
        return self.types[layout].removeprefix(f"{self.prefix}_")

    def parameters(self, entry: Entry) -> dict[str, str]:
        own = [name for name, layout in entry.parameters.items() if layout.size]
        return dict(zip(own, self._inner(own, ["result", "scratch"]), strict=True))

    def lengths(self, entry: Entry) -> dict[str, str]:
        """The parameter that follows each of those that are sized."""
        own = self.parameters(entry)
        wishes = {x: f"{y}_len" for x, y in own.items() if x in entry.sized}
        return dict(zip(wishes, self._inner(wishes.values(), own.values()), strict=True))

    def path(self, cell: Cell) -> str:
        return ".".join(self.members(struct)[n] for struct, n in cell.path)

    def _members(self, struct: Struct) -> list[str]:
        return self._inner(struct.names)

    def _inner(self, wishes: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
        """None may be taken for a macro or a type of ours, or for one of the helpers'."""
        scope = Names([*taken, *self.types.values(), *self.enums.values()])
        return scope.of_all("own_" * x.startswith(self.names.prefixes[1:]) + x for x in wishes)

    def _claim(self, wish: str, owner: str) -> str:
        if (name := spelled(wish)) in self.names:
            other = self.owners.get(name, "a name that C or the export has")
            raise ValueError(
                f"{owner} clashes with {other}, as {name}: give one of them another name"
            )
        self.names.taken.add(name)
        self.owners[name] = owner
        return name

    def _visit(self, layout: Layout, wish: str) -> None:
        if isinstance(layout, Numbers) and isinstance(layout.meaning, type):
            if issubclass(layout.meaning, Enum):
                if layout.meaning not in self.enums:
                    self.enums[layout.meaning] = self.names.new(
                        f"{self.prefix}_{layout.meaning.__name__}"
                    )
            elif Rng not in self.types:
                self.types[Rng] = self._type_name(Rng, wish)
        elif isinstance(layout, Struct) and layout.size and layout not in self.types:
            own_name = _class_name(layout)
            wish = own_name or wish
            for name, member in zip(layout.names, layout.members, strict=True):
                self._visit(member, f"{wish}_{name.lstrip('_')}")
            name = self.types[layout] = self._type_name(
                layout.kind if own_name == layout.kind.__name__ else tuple, wish
            )
            for own in STATE_FUNCTIONS * (layout in self.states):
                self._claim(f"{name}_{own}", f"`{own}` of the class `{wish}`")

    def _type_name(self, kind: type, wish: str) -> str:
        """A class that comes again with other shapes or formats gets a number."""
        if kind is tuple or self._classes.get(kind.__name__) is kind:
            return self.names.new(f"{self.prefix}_{wish if kind is tuple else kind.__name__}")
        self._classes[kind.__name__] = kind
        return self._claim(f"{self.prefix}_{kind.__name__}", f"the class `{kind.__name__}`")
