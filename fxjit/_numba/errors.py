"""TypingErrors that begin with their cause and the user's line."""

import linecache
import re
from typing import Any

from numba.core.errors import TypingError

from fxjit._frontend.refusals import Place, Refusal
from fxjit._ir.program import Line
from fxjit._settings import PACKAGE

_FORMATTING = re.compile(
    r"\x1b\[[\d;]*m|^Failed in \w+ mode pipeline.*\n|^During: Pass .*", re.MULTILINE
)
_PLACE = re.compile(r"^During: .* at (.+) \((\d+)\)$|^File \"(.+)\", line (\d+):$", re.MULTILINE)
_LOCATED = re.compile(r"\A.* \(.+, line \d+\)$", re.MULTILINE)
_MOST_DETAILS = 12  # lines


class CannotCompile(TypingError, TypeError):  # type: ignore[misc,unused-ignore]
    def __init__(self, message: str) -> None:
        super().__init__(message, highlighting=False)


def refused(refusal: Refusal, who: str) -> CannotCompile:
    """`who` takes only portable code."""
    return CannotCompile(
        str(refusal) + f"\n{who} takes only portable code." * (not refusal.is_final)
    )


def wrong_at(line: Line, cause: str, advice: str) -> CannotCompile:
    place = Place("", line, linecache.getline(*line))
    return CannotCompile(str(Refusal(cause, advice, [place], is_final=True)))


def cause_first(error: Any, refusal: Refusal | None) -> CannotCompile:
    """For Numba's error in a function that came to it because of the refusal."""
    text = _FORMATTING.sub("", str(error)).strip()
    if _LOCATED.match(text):  # as a helper's error is
        return CannotCompile(_PLACE.split(text)[0].strip())
    place, line = _PLACE.search(text), None
    if getattr(getattr(error, "loc", None), "line", 0) and not (place and place[1]):
        line = Line(error.loc.filename, error.loc.line)
    elif place:
        line = Line(place[1] or place[3], int(place[2] or place[4]))
    cause, _, details = text[: place and place.start()].strip().partition("\n")
    is_advice = "write " in cause  # one of fxjit's own
    if refusal and (
        line is None
        or line.file.startswith(PACKAGE)
        or (not is_advice and line in (x.line for x in refusal.places))
    ):
        return CannotCompile(f"{refusal}\nNumba cannot compile it either: {cause}")
    if cause.endswith("found for signature:"):
        call, _, details = details.strip().partition("\n")
        cause = f"{cause.removesuffix(' found for signature:')} for {call.strip('> ')}"
    lines = [x for x in details.splitlines() if x.strip()][:_MOST_DETAILS]
    if refusal:
        lines.append(
            f"Numba compiles this function, since {refusal.reason(line)}. {refusal.advice}".strip()
        )
    return wrong_at(line, cause, "\n".join(lines)) if line else CannotCompile(text)
