"""Find where two recordings part, and whether their inputs or their states did first."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fxjit._cli.reports import (
    add_json_option,
    difference_json,
    difference_lines,
    element_lines,
    unreadable_is_usage,
)

if TYPE_CHECKING:
    from fxjit.sim._comparing import Parting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="A")
    parser.add_argument("right", metavar="B")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from fxjit.sim._comparing import compare

    with unreadable_is_usage():
        parting = compare(options.left, options.right)
    same = parting.cause is None and parting.ticks[0] == parting.ticks[1]
    if options.json:
        lists = {
            name: list(map(difference_json, getattr(parting, name)))
            for name in ("inputs", "differences")
        }
        print(json.dumps({"same": same} | vars(parting) | lists))
    else:
        print(*_lines(parting, (options.left, options.right)), sep="\n")
    return 0 if same and all(parting.finished) else 1


def _lines(parting: Parting, names: tuple[str, str]) -> Iterator[str]:
    sides = " vs ".join(names)
    if parting.cause is None:
        yield f"the recordings agree through tick {min(parting.ticks)}"
    elif parting.cause == "inputs":
        yield f"the INPUTS parted first, at tick {parting.tick}"
        yield from difference_lines(sides, parting.inputs)
    else:
        how = "on the same inputs" if parting.tick != parting.first_tick else "at the start"
        yield f"the STATES parted first, {how}: tick {parting.tick}, in {', '.join(parting.fields)}"
    if parting.cause is not None:
        yield from element_lines(parting.checkpoint, parting.differences, sides)
    for name, ticks, finished in zip(names, parting.ticks, parting.finished, strict=True):
        if not finished:
            yield f"{name} is UNFINISHED: it was cut short at tick {ticks}"
        elif ticks > min(parting.ticks):
            yield f"{name} goes on to tick {ticks}"
