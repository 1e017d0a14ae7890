"""Output that `verify`, `diff` and `info` share."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fxjit._cli.arguments import UsageError

if TYPE_CHECKING:
    from fxjit.sim import Difference

_MOST_LINES = 10


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


@contextmanager
def unreadable_is_usage() -> Iterator[None]:
    from fxjit.sim import ReplayError

    try:
        yield
    except ReplayError as error:
        raise UsageError(str(error)) from None


def difference_lines(heading: str, differences: Sequence[Difference]) -> list[str]:
    more = ["    and more"] * (len(differences) > _MOST_LINES)
    return [f"  {heading}:", *(f"    {x}" for x in differences[:_MOST_LINES]), *more]


def element_lines(
    checkpoint: int | None, differences: Sequence[Difference], sides: str
) -> list[str]:
    if checkpoint is None:
        return ["  there is no later checkpoint at which to compare elements"]
    if not differences:
        return [f"  the states agree at the next checkpoint, tick {checkpoint}"]
    return difference_lines(f"at the checkpoint of tick {checkpoint} ({sides})", differences)


def difference_json(difference: Difference) -> dict[str, Any]:
    """Numbers are text, since JavaScript would round those of 64 bits."""
    field, index, *sides = difference
    left, right = (
        x if x is None else {"value": str(x), "raw": str(getattr(x, "raw", x))} for x in sides
    )
    return {"field": field, "index": index, "left": left, "right": right}
