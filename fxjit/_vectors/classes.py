"""Vec2 and Vec3. Numba compiles the very methods that Python runs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar

from fxjit._values import functions as fx
from fxjit._values.array import FixedArray
from fxjit._values.base import Components
from fxjit._values.fixed import Fixed, Integer, Scalar
from fxjit._vectors.products import (
    beside,
    determinant,
    direction2,
    direction3,
    dot2,
    dot3,
    length2,
    length3,
)

Method = TypeVar("Method", bound=Callable[..., Any])


def _of_two_vectors(method: Method) -> Method:
    @wraps(method)
    def checked(self: Any, other: Any) -> Any:
        if type(other) is not type(self):
            name, kind = method.__name__.strip("_"), type(self).__name__
            raise TypeError(f"{name} takes two {kind}s, not a {type(other).__name__}")
        return method(self, other)

    return checked  # type: ignore[return-value]


class Vector(Components):
    __slots__ = ()

    __array_ufunc__ = None  # so that `numpy_int * vector` comes here

    _size: ClassVar[int]
    _parts: tuple[Fixed, ...]

    def _load(self, *parts: Any) -> None:
        for x in parts:
            if hasattr(x, "__len__") or isinstance(x, Vector):
                raise TypeError(f"a component is a value or an int, not a {type(x).__name__}")
        # With no value among the parts, `beside` says what to write.
        model = next((x for x in parts if type(x) is Fixed), parts[0])
        self._parts = tuple(
            x if type(x) is Fixed and x.format is model.format else beside(model, x) for x in parts
        )

    @classmethod
    def _around(cls, parts: tuple[Fixed, ...]) -> Self:
        return cls(*parts)

    @classmethod
    def at(cls, array: FixedArray, i: Integer) -> Self:
        """Row `i` of an array of vectors. `array[i] = vector` writes one."""
        if not isinstance(array, FixedArray) or array.shape[1:] != (cls._size,):
            found = array.shape if isinstance(array, FixedArray) else type(array).__name__
            raise ValueError(
                f"{cls.__name__}.at takes an array of shape (n, {cls._size}), not {found}"
            )
        return cls(*array[operator.index(i)])

    @property
    def x(self) -> Fixed:
        return self._parts[0]

    @property
    def y(self) -> Fixed:
        return self._parts[1]

    def __iter__(self) -> Iterator[Fixed]:
        return iter(self._parts)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    def __str__(self) -> str:
        return f"({', '.join(map(str, self._parts))})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._parts}"


class Vec2(Vector):
    """An immutable pair of values of one format. An int is loaded into that format."""

    __module__ = "fxjit"
    __slots__ = ()
    _size = 2

    def __init__(self, x: Scalar, y: Scalar) -> None:
        self._load(x, y)

    @_of_two_vectors
    def __add__(self, other: Vec2) -> Vec2:
        return Vec2(self.x + other.x, self.y + other.y)

    @_of_two_vectors
    def __sub__(self, other: Vec2) -> Vec2:
        return Vec2(self.x - other.x, self.y - other.y)

    def __neg__(self) -> Vec2:
        return Vec2(-self.x, -self.y)

    def __mul__(self, other: Scalar) -> Vec2:
        return Vec2(self.x * other, self.y * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar) -> Vec2:
        return Vec2(self.x / other, self.y / other)

    @_of_two_vectors
    def dot(self, other: Vec2) -> Fixed:
        """Rounded once."""
        return dot2(self.x, self.y, other.x, other.y)

    @_of_two_vectors
    def cross(self, other: Vec2) -> Fixed:
        """x·other.y − y·other.x, rounded once."""
        return determinant(self.x, self.y, other.x, other.y)

    def length(self) -> Fixed:
        """The nearest value. The squares cannot overflow."""
        return length2(self.x, self.y)

    def normalized(self) -> Vec2:
        """The nearest to the unit vector in this direction. Zero stays zero."""
        return Vec2(direction2(self.x, self.y), direction2(self.y, self.x))

    def rotated(self, a: Scalar) -> Vec2:
        """By `a` radians, from x toward y."""
        angle = beside(self.x, a)
        c, s = fx.cos(angle), fx.sin(angle)
        return Vec2(determinant(self.x, self.y, s, c), dot2(self.x, self.y, s, c))


class Vec3(Vector):
    """An immutable triple of values of one format. An int is loaded into that format."""

    __module__ = "fxjit"
    __slots__ = ()
    _size = 3

    def __init__(self, x: Scalar, y: Scalar, z: Scalar) -> None:
        self._load(x, y, z)

    @property
    def z(self) -> Fixed:
        return self._parts[2]

    @_of_two_vectors
    def __add__(self, other: Vec3) -> Vec3:
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    @_of_two_vectors
    def __sub__(self, other: Vec3) -> Vec3:
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)

    def __mul__(self, other: Scalar) -> Vec3:
        return Vec3(self.x * other, self.y * other, self.z * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar) -> Vec3:
        return Vec3(self.x / other, self.y / other, self.z / other)

    @_of_two_vectors
    def dot(self, other: Vec3) -> Fixed:
        """Rounded once."""
        return dot3(self.x, self.y, self.z, other.x, other.y, other.z)

    @_of_two_vectors
    def cross(self, other: Vec3) -> Vec3:
        """Each component is rounded once."""
        return Vec3(
            determinant(self.y, self.z, other.y, other.z),
            determinant(self.z, self.x, other.z, other.x),
            determinant(self.x, self.y, other.x, other.y),
        )

    def length(self) -> Fixed:
        """The nearest value. The squares cannot overflow."""
        return length3(self.x, self.y, self.z)

    def normalized(self) -> Vec3:
        """The nearest to the unit vector in this direction. Zero stays zero."""
        x, y, z = self.x, self.y, self.z
        return Vec3(direction3(x, y, z), direction3(y, z, x), direction3(z, x, y))
