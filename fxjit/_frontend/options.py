"""All that decides how a function is compiled, other than its code and its arguments' types."""

from dataclasses import dataclass, replace

from fxjit._ir.recording import Watcher
from fxjit._settings import Checks


@dataclass(frozen=True)
class Options:
    checks: Checks = Checks().in_this_process()  # noqa: RUF009
    threads: int | None = None  # the most that a loop may have; None for one a core
    strict: bool = False
    cache: bool = False
    nogil: bool = False
    located_errors: type[BaseException] = BaseException  # those whose messages name the user's line
    watcher: Watcher | None = None
    stands_alone: bool = False  # whether the code must do without Python, as exported code does

    def for_helper(self, threads: int | None, strict: bool = False) -> "Options":
        """A helper has the threads of its caller, or fewer if it asks."""
        own = self.threads if threads is None else min(threads, self.threads or threads)
        return replace(self, threads=own, strict=strict)
