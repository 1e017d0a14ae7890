"""Finds the user's code that a command line names."""

import os
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from fxjit._cli.arguments import UsageError


def find_function(target: str) -> tuple[ModuleType, Any]:
    module, found = find(target, "FUNCTION")
    if not callable(found):
        raise UsageError("{} has no function {}".format(*target.rsplit(":", 1)))
    return module, found


def find(target: str, what: str) -> tuple[ModuleType, Any]:
    """From MODULE:NAME, where MODULE is found from the current folder and may be a path. It is
    None if the module has no such name."""
    path, _, name = target.rpartition(":")
    if not path or not name:
        raise UsageError(f"{target!r} is not MODULE:{what}, such as game:step")
    module_name = os.path.normpath(path.removesuffix(".py")).replace(os.sep, ".")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        module = import_module(module_name)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise UsageError(f"cannot import {path} from the current folder: {cause}") from None
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    return module, found
