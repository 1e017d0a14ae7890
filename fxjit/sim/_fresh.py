"""`verify`, which can start a new process at each checkpoint, as a player who joins late does."""

import ast
import os
import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path as File
from typing import Any, NamedTuple

from fxjit._shards import Lost, run_shards
from fxjit.sim._checking import Report, rerun
from fxjit.sim._classes import type_of_state
from fxjit.sim._records import Checkpoint, Path, Start, opened
from fxjit.sim._state import Step

_SCRIPT = "__fxjit_script__"  # the user's main module, in a new process


def verify(
    path: Path, step: Step[Any], *, state_type: type | None = None, fresh: bool = False
) -> Report:
    """Re-runs a replay from its first state, and checks every tick.

    With `fresh`, a new process imports `step` and starts from each checkpoint, on every core. That
    also catches what a step keeps outside the state from one call to the next.
    """
    if not fresh:
        return rerun(path, step, state_type)
    type_of_state(step, state_type)
    names = _Name.of("step", step), state_type and _Name.of("state_type", state_type)
    whole, starts = stretches(path)
    reports = []
    shards = [(os.path.abspath(path), *names, start) for start in starts]
    for (*_, (tick, _)), report in run_shards(_rerun_stretch, shards, fresh=True):
        if isinstance(report, Lost):
            raise RuntimeError(f"step crashed its process twice, after starting at tick {tick}")
        reports.append(report)
    return merged(whole, reports)


def stretches(path: Path) -> tuple[Report, list[Start]]:
    """The report if all is well, and the checkpoints that have ticks after them."""
    with opened(path) as recording:
        starts = [recording.take_start()[::2]]
        starts += (x[::2] for x in recording.events if isinstance(x, Checkpoint))
    whole = Report(recording.tick - recording.first_tick, recording.finished)
    return whole, [x for x in starts if x[0] < recording.tick] or starts


def merged(whole: Report, reports: Iterable[Report]) -> Report:
    first = min((x for x in reports if not x.ok), key=lambda x: x.tick or 0, default=whole)
    return replace(first, ticks=whole.ticks, finished=whole.finished)


class _Name(NamedTuple):
    """How a new process finds something. A pickle could bring along what that has remembered."""

    module: str
    name: str
    script: str | None

    @classmethod
    def of(cls, role: str, thing: Any) -> "_Name":
        module = sys.modules.get(getattr(getattr(thing, "py_func", thing), "__module__", ""))
        name = next((x for x, y in getattr(module, "__dict__", {}).items() if y is thing), None)
        if module is None or name is None:
            raise TypeError(f"with fresh=True, {role} must be at the top level of a module")
        if module.__name__ != "__main__":
            return cls(module.__name__, name, None)
        file = getattr(module, "__file__", "")
        if not os.path.isfile(file) or not _has_main_guard(file):
            raise TypeError(
                f"with fresh=True, a new process imports {role}: move it to a module, or put "
                "the rest of this script under `if __name__ == '__main__':`"
            )
        return (
            cls(module.__spec__.name, name, None) if module.__spec__ else cls(_SCRIPT, name, file)
        )

    def find(self) -> Any:
        if self.script and _SCRIPT not in sys.modules:
            spec: Any = spec_from_file_location(_SCRIPT, self.script)
            sys.modules[_SCRIPT] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[_SCRIPT])
        return pkgutil.resolve_name(f"{self.module}:{self.name}")


def _has_main_guard(file: str) -> bool:
    tests = (x.test for x in ast.parse(File(file).read_bytes()).body if isinstance(x, ast.If))
    return any("__name__" in ast.unparse(test) for test in tests)


def _rerun_stretch(shard: tuple[str, _Name, Any, Start]) -> Report:
    path, step, state_type, start = shard
    return rerun(path, step.find(), state_type and state_type.find(), start)
