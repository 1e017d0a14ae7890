"""One stretch of a campaign, in a process of its own, since `atheris.Fuzz` never returns.

Usage: python -m fuzz.worker TARGET FIRST_FORMAT FINDING_FILE LIBFUZZER_ARGUMENT...
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from time import monotonic

import atheris

_INSTRUMENTED = ["fxjit._kernels", "fxjit._values.text", "fxjit._values.loading"]
_TABLE_MAKERS = ["fxjit._kernels.functions.series", "fxjit._kernels.functions.polynomials"]


def main(name: str, first_format: str, finding: str, *libfuzzer_arguments: str) -> None:
    import fxjit._words  # noqa: F401  # with Numba, which is not to be instrumented

    with atheris.instrument_imports(include=_INSTRUMENTED, exclude=_TABLE_MAKERS):
        target = import_module(f"fuzz.targets.{name}")
    from fuzz.findings import fails, shrunk_line
    from fuzz.targets.common import all_layouts

    _show_selections()
    layouts, began = all_layouts(), monotonic()

    def test_one(data: bytes) -> None:
        # Inputs say what to do with a format, not which, so the corpus serves them all.
        turn = int(first_format) + int((monotonic() - began) / target.SECONDS_A_FORMAT)
        case = target.draw(data or b"\0", layouts[turn % len(layouts)])
        if fails(target, *case):
            Path(finding).write_text(shrunk_line(name, *case), "utf-8")
            os._exit(1)

    atheris.Setup([sys.argv[0], *libfuzzer_arguments], test_one)
    atheris.Fuzz()


def _show_selections() -> None:
    """A kernel's branches are its calls of `select` and `clip`, so each gets its own counters."""
    from fxjit._checking.feedback import per_call_site
    from fxjit._words import primitives

    for name in "select", "clip":
        original = getattr(primitives, name)
        counted = per_call_site(original, skipped=primitives.__name__)
        for module in list(sys.modules.values()):
            is_kernel = (
                getattr(module, "__name__", "").startswith("fxjit._kernels.")
                or module is primitives
            )
            if is_kernel and getattr(module, name, None) is original:
                setattr(module, name, counted)


if __name__ == "__main__":
    main(*sys.argv[1:])
