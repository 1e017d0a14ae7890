"""TypingErrors that begin with their cause and the user's line."""

import linecache
import re
from typing import Any

from numba.core.errors import TypingError

from fxjit._backends.llvm.callbacks import naming_lines
from fxjit._frontend.portability import NotPortable
from fxjit._ir.program import Line

_FORMATTING = re.compile(
    r"\x1b\[[\d;]*m|^Failed in \w+ mode pipeline.*\n|^During: Pass .*", re.MULTILINE
)
_PLACE = re.compile(r"^During: .* at (.+) \((\d+)\)$|^File \"(.+)\", line (\d+):$", re.MULTILINE)
_LOCATED = re.compile(r"\A.* \(.+, line \d+\)$", re.MULTILINE)


def not_portable(obstacle: NotPortable, who: str) -> TypingError:
    return _error(f"this line {obstacle.what}", obstacle.line, f"{who} takes only portable code.")


def cause_first(error: Any) -> TypingError:
    text = _FORMATTING.sub("", str(error)).strip()
    if _LOCATED.match(text):  # as a helper's error is
        return _error(text, None, "")
    place, line = _PLACE.search(text), None
    if getattr(error.loc, "line", 0) and not (place and place[1]):
        line = Line(error.loc.filename, error.loc.line)
    elif place:
        line = Line(place[1] or place[3], int(place[2] or place[4]))
    cause, _, details = text[: place and place.start()].strip().partition("\n")
    if cause.endswith("found for signature:"):
        call, _, details = details.strip().partition("\n")
        cause = f"{cause.removesuffix(' found for signature:')} for {call.strip('> ')}"
    return _error(cause, line, details)


def _error(cause: str, line: Line | None, details: str) -> TypingError:
    if line:
        source = linecache.getline(*line).strip()
        cause += naming_lines(line) + f"\n    {source}" * bool(source)
    return TypingError(f"{cause}\n{details.strip()}".strip(), highlighting=False)
