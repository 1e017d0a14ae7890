"""A finding is one line: the target's name and the case. pytest replays those in `findings.txt`."""

import ast
from importlib import import_module
from pathlib import Path
from time import monotonic
from types import ModuleType
from typing import Any

from fxjit._analysis.check.shrinking import shrink

FILE = Path(__file__).with_name("findings.txt")


def fails(target: ModuleType, what: Any, numbers: list[int]) -> bool:
    try:
        target.check(what, numbers)
    except Exception:
        return True
    return False


def differs(target: ModuleType, what: Any, numbers: list[int]) -> bool:
    """A smaller case counts only for a wrong result, since it may well not compile."""
    try:
        target.check(what, numbers)
    except Exception as error:
        return isinstance(error, AssertionError)
    return False


def shrunk_line(name: str, what: Any, numbers: list[int]) -> str:
    target = import_module(f"fuzz.targets.{name}")
    deadline = monotonic() + 10
    numbers = shrink(
        numbers,
        [0] * len(numbers),
        lambda trial: fails(target, what, trial),
        lambda: monotonic() > deadline,
    )
    simpler = getattr(target, "simpler", lambda what: ())
    while smaller := next((x for x in simpler(what) if differs(target, x, numbers)), None):
        what = smaller
    return ascii((name, what, numbers))


def replay(line: str) -> None:
    """Raises if fxjit is still wrong."""
    name, what, numbers = ast.literal_eval(line)
    import_module(f"fuzz.targets.{name}").check(what, numbers)


def recorded() -> list[str]:
    return [line for line in FILE.read_text().splitlines() if line and not line.startswith("#")]


def record(line: str) -> None:
    if line not in recorded():
        with FILE.open("a") as file:
            print(line, file=file)
