"""Where a profile hooks into compiling."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from fxjit._ir import Int, Word
from fxjit._ir.recording import Recorder
from fxjit._kernels.operation import Call
from fxjit._llvm import Builder, Value


class Watcher(Protocol):
    def on_lanes(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        """Records more statements for an operation."""

    def before_scalars(
        self, lowerer: Any, run: Callable[[], Any], given: Mapping[Word, Value]
    ) -> None:
        """Emits more for the operations that `run` does on words."""

    def of_arrays(self, lowerer: Any, run: Callable[..., Any]) -> Callable[..., Any]:
        """What Python is to run, before compiled code does what `run` would."""


def watcher_of(builder: Builder) -> Watcher | None:
    lowerer = getattr(builder, "located_by", None)
    return lowerer and lowerer.metadata["fxjit"].watcher
