"""One stretch of a campaign, in a process of its own, since `atheris.Fuzz` never returns.

Usage: python -m fuzz.worker TARGET FIRST_FORMAT FINDING_FILE LIBFUZZER_ARGUMENT...
"""

import inspect
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from time import process_time

import atheris

from fuzz.findings import fails, shrunk_line
from fuzz.targets.common import Layout, all_layouts
from fxjit._analysis.check.feedback import per_call_site
from fxjit._ir import primitives

_INSTRUMENTED = "fxjit._ops.", "fxjit._values.text", "fxjit._values.loading", "fxjit.sim."
_TABLE_MAKERS = ".series", ".polynomials"


def main(name: str, first_format: str, finding: str, *libfuzzer_arguments: str) -> None:
    target = import_module(f"fuzz.targets.{name}")
    _instrument()
    # Inputs say what to do with a format, not which, so the corpus serves them all.
    layouts = _in_turns(int(first_format), target.SECONDS_A_FORMAT)

    def test_one(data: bytes) -> None:
        case = target.draw(data or b"\0", next(layouts))
        if fails(target, *case):
            Path(finding).write_text(shrunk_line(name, *case), "utf-8")
            os._exit(1)

    atheris.Setup([sys.argv[0], *libfuzzer_arguments], test_one)
    atheris.Fuzz()


def _in_turns(first: int, seconds: float) -> Iterator[Layout]:
    """A format for each input. Its seconds begin after the first input, which compiles."""
    for layout in islice(cycle(all_layouts()), first % len(all_layouts()), None):
        yield layout
        until = process_time() + seconds
        while process_time() < until:
            yield layout


def _instrument() -> None:
    modules = [
        module
        for name, module in sys.modules.items()
        if name.startswith(_INSTRUMENTED) and not name.endswith(_TABLE_MAKERS)
    ]
    for module in modules:
        owners = [module, *filter(inspect.isclass, vars(module).values())]
        for function in {
            x for owner in owners for x in vars(owner).values() if inspect.isfunction(x)
        }:
            if function.__code__.co_filename == module.__file__:
                atheris.instrument_func(function)
    # A kernel's branches are its calls of these two, so each call gets its own counters.
    for name in "select", "clip":
        counted = per_call_site(getattr(primitives, name), skipped=primitives.__name__)
        for module in [*modules, primitives]:
            if hasattr(module, name):
                setattr(module, name, counted)


if __name__ == "__main__":
    main(*sys.argv[1:])
