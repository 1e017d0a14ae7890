"""Coverage feedback for atheris, where one function stands for many branches."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import atheris


def instrumented_copy(function: Any) -> Callable[..., Any]:
    """A copy, since Numba cannot compile instrumented code."""
    twin = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    copy: Callable[..., Any] = atheris.instrument_func(twin)
    return copy


def per_call_site(function: Callable[..., Any], skipped: str = "") -> Callable[..., Any]:
    """Gives each caller its own counters, as if the function's branches stood there. A caller in
    the module `skipped` counts as its own caller."""
    copies: dict[tuple[int, int], Callable[..., Any]] = {}

    def call(*args: Any) -> Any:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals["__name__"] == skipped:
            frame = frame.f_back
        site = id(frame.f_code), frame.f_lasti
        if site not in copies:
            copies[site] = instrumented_copy(function)
        return copies[site](*args)

    return call
