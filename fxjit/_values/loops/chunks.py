"""Any ndarray, as the aligned contiguous runs in C order that compiled loops take."""

from collections.abc import Iterator, Sequence
from typing import Any, SupportsInt, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def loop_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which a loop sees an array."""
    return np.dtype(np.float64) if dtype.kind == "f" else dtype.newbyteorder("=")


def is_one_run(array: Array, shape: tuple[int, ...]) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.shape == shape


def chunks(arrays: Sequence[Array], shape: tuple[int, ...], budget: int) -> Iterator[list[Array]]:
    """Matching runs of the arrays, broadcast to `shape`, with about `budget` bytes of buffers."""
    dtypes = [loop_dtype(array.dtype) for array in arrays]
    if all(is_one_run(x, shape) and x.dtype == y for x, y in zip(arrays, dtypes, strict=True)):
        yield [array.ravel() for array in arrays]
        return
    buffered = np.nditer(  # type: ignore[call-overload]
        [np.broadcast_to(array, shape) for array in arrays],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=[["readonly", "contig", "aligned"]] * len(arrays),
        op_dtypes=dtypes,
        order="C",
        buffersize=min(max(budget // sum(dtype.itemsize for dtype in dtypes), 256), 1 << 14),
    )
    for runs in buffered:
        yield list(runs) if isinstance(runs, tuple) else [runs]


def at_index(index: Sequence[SupportsInt]) -> str:
    """The end of an error message about one element."""
    numbers = tuple(map(int, index))
    return f" at index {numbers[0] if len(numbers) == 1 else numbers}" if numbers else ""
