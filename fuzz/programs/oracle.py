"""What a random program needs of fxjit, made of the oracle alone."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import fxref


class Format:
    """`flags` gets an entry for each overflow that sets the flag."""

    def __init__(self, format: fxref.Format, flags: list[None]) -> None:
        self.format, self.flags = format, flags

    def __call__(self, x: Any) -> Any:
        return self.evaluate("convert", x)

    def from_raw(self, raw: int) -> "Number":
        if not self.format.min <= raw <= self.format.max:
            raise OverflowError
        return Number(self, raw)

    def zeros(self, length: int) -> Any:
        return np.full(length, Number(self, 0), object).view(Array)

    empty = zeros

    def mul(self, a: Any, b: Any) -> Any:
        return self.evaluate("mul", a, b)

    def dot(self, a: Any, b: Any) -> Any:
        return self.evaluate("dot", list(map(_exact, a)), list(map(_exact, b)))

    def evaluate(self, name: str, *operands: Any) -> Any:
        if any(isinstance(x, np.ndarray) for x in operands):
            return _each(partial(self.evaluate, name), operands)
        return self.of(fxref.evaluate(name, self.format, *map(_exact, operands)))

    def of(self, outcome: fxref.Outcome) -> "Number":
        if outcome.overflowed and self.format.overflow == "flag":
            self.flags.append(None)
        return Number(self, outcome.raw)


def _exact(x: Any) -> Any:
    if isinstance(x, Number):
        return x.format.format.value(x.raw)
    return x if isinstance(x, list) else Fraction(int(x))


def _each(function: Callable[..., Any], operands: Any) -> Any:
    arrays = np.broadcast_arrays(*(np.asarray(x, object) for x in operands))
    result = np.empty(arrays[0].shape, object)
    for index in np.ndindex(result.shape):
        result[index] = function(*(x[index] for x in arrays))
    return result.view(Array)


class Array(np.ndarray[Any, Any]):
    """Of Numbers. An operator goes in C order, and reads all before it writes."""

    format: Format  # of the program at hand, since an empty array cannot tell

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> Any:
        result = _each(ufunc, inputs)
        if ufunc in _COMPARISONS:
            return np.asarray(result, bool)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __setitem__(self, index: Any, source: Any) -> None:
        """NumPy writes before it has read all, where two vectors overlap with different strides."""
        super().__setitem__(index, source.copy() if isinstance(source, np.ndarray) else source)

    def along(self, axis: Any, reduce: Callable[[list[Any]], Any]) -> Any:
        if axis is None:
            return reduce(list(self.flat))
        return np.array([reduce(list(x)) for x in np.moveaxis(self, axis, -1)], object).view(Array)

    def sum(self, axis: Any = None) -> Any:  # type: ignore[override]
        return self.along(axis, lambda xs: self.format.evaluate("sum", list(map(_exact, xs))))

    def min(self, axis: Any = None) -> Any:  # type: ignore[override]
        return self.along(axis, min)

    def max(self, axis: Any = None) -> Any:  # type: ignore[override]
        return self.along(axis, max)

    def cumsum(self) -> Any:  # type: ignore[override]
        return np.array([self[: n + 1].sum() for n in range(len(self))], object).view(Array)

    def argsort(self) -> Any:  # type: ignore[override]
        return np.asarray(self).argsort(kind="stable")

    def astype(self, dtype: Any) -> Any:  # type: ignore[override]
        return np.array([int(x) for x in self], dtype)

    def __matmul__(self, other: Any) -> Any:
        if other.ndim == 2:
            if self.ndim == 2:
                rows = [list(x @ other) for x in self]
                return np.array(rows, object).reshape(len(self), other.shape[1]).view(Array)
            return other.T @ self
        return self.along(None if self.ndim == 1 else 1, lambda xs: self.format.dot(xs, other))


def _keeping_class(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        result = function(*args)
        return result.view(Array) if result.dtype == object else result

    return call


_COMPARISONS = np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal
numpy = SimpleNamespace(
    **vars(np) | {name: _keeping_class(getattr(np, name)) for name in ("where", "concatenate")}
)


class Rng(fxref.Rng):
    def below(self, n: Any) -> int:
        return super().below(int(n))

    def uniform(self, low: Any, high: Any) -> Any:
        return Number(low.format, low.raw + self.below(high.raw - low.raw))


def _arithmetic(name: str) -> Callable[..., "Number"]:
    return lambda self, *other: self.format.evaluate(name, self, *other)


def _comparison(test: Callable[[Any, Any], bool]) -> Any:
    return lambda self, other: test(_exact(self), _exact(other))


class Number:
    def __init__(self, format: Format, raw: int) -> None:
        self.format, self.raw = format, raw

    __add__, __sub__, __mul__, __truediv__ = map(_arithmetic, ["add", "sub", "mul", "div"])
    __floordiv__, __mod__, __neg__, __abs__ = map(_arithmetic, ["floordiv", "mod", "neg", "abs"])
    __lshift__, __rshift__ = map(_arithmetic, ["lshift", "rshift"])
    __eq__, __ne__, __lt__ = map(_comparison, [operator.eq, operator.ne, operator.lt])
    __le__, __gt__, __ge__ = map(_comparison, [operator.le, operator.gt, operator.ge])

    __pow__ = _arithmetic("power")

    def __int__(self) -> int:
        return int(_exact(self))


class Vec2:
    def __init__(self, x: Number, y: Number) -> None:
        self.x, self.y = x, y

    @classmethod
    def at(cls, array: Any, i: int) -> "Vec2":
        return cls(*array[i])

    def __len__(self) -> int:
        return 2

    def __getitem__(self, n: int) -> Number:
        return (self.x, self.y)[n]

    def __array__(self, *args: Any, **options: Any) -> Any:
        return np.array([self.x, self.y])

    def __add__(self, other: "Vec2") -> "Vec2":
        return Vec2(*self._evaluate("add", other))

    def __mul__(self, other: Number) -> "Vec2":
        return Vec2(*self._evaluate("mul", other))

    def normalized(self) -> "Vec2":
        return Vec2(*self._evaluate("normalized"))

    def length(self) -> Number:
        return self._evaluate("length")[0]

    def dot(self, other: "Vec2") -> Number:
        return self._evaluate("dot", other)[0]

    def cross(self, other: "Vec2") -> Number:
        return self._evaluate("cross", other)[0]

    def _evaluate(self, name: str, other: Any = 0) -> list[Number]:
        Q, b = (
            self.x.format,
            [_exact(other.x), _exact(other.y)] if isinstance(other, Vec2) else _exact(other),
        )
        return list(
            map(Q.of, fxref.evaluate_vector(name, Q.format, [_exact(self.x), _exact(self.y)], b))
        )


class _Functions(SimpleNamespace):
    def __getattr__(self, name: str) -> Callable[..., Number]:
        def function(*xs: Any) -> Any:
            is_whole = any(isinstance(x, np.ndarray) for x in xs)
            return _each(function, xs) if is_whole else xs[0].format.evaluate(name, *xs)

        return function


functions = _Functions()
