"""What a value and an array have in common: raw integers, a format, and no way out to floats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from fxjit._values.format import Format

NO_FLOAT = "fixed point never turns into a float: write x.to_float(), or fx.sin(x) and its like"


class Scaled:
    __slots__ = ("_format", "_raw")

    _format: Format
    _raw: Any

    def __init__(self) -> None:
        raise TypeError(
            'a format makes its values: write Q("1.5"), Q.array(...) or Q.from_raw(...)'
        )

    @property
    def format(self) -> Format:
        return self._format

    def __float__(self) -> NoReturn:
        raise TypeError(NO_FLOAT)

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "NumPy would take raw values for numbers: write x.to_float() or x.raw, "
            "or Q.array(...) for an array of values"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._format.from_raw, (self._raw,)


class Components:
    """A vector, as far as arrays need to know it."""

    __slots__ = ("_parts",)

    _parts: tuple[Any, ...]
