"""How the message of an error names the user's line."""

from typing import Any, NamedTuple

from fxjit._ir.program import Line
from fxjit._settings import PACKAGE


def naming_lines(line: Line | None) -> str:
    return f" ({line.file}, line {line.number})" if line else ""


class Location(NamedTuple):
    """The line that the message of an error is to name, if the error is of that kind."""

    line: Line | None
    kind: type[BaseException] = BaseException

    def added_to(self, kind: Any, args: Any) -> Any:
        """The arguments of a user's class, or of a KeyError, are data and stay as they are."""
        is_message = kind is not None and kind.__module__ == "builtins" and kind is not KeyError
        is_wanted = self.line and not self.line.file.startswith(PACKAGE)
        if is_message and is_wanted and issubclass(kind, self.kind):
            if args and len(args) == 1 and isinstance(args[0], str):
                return (args[0].removesuffix(suffix := naming_lines(self.line)) + suffix,)
        return args

    def named_in(self, error: BaseException) -> BaseException:
        error.args = self.added_to(type(error), error.args)
        return error
