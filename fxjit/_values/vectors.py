"""Vec2 and Vec3."""

from __future__ import annotations

from typing import Any

import numpy as np

from fxjit._ops.table import OPERATIONS
from fxjit._values.base import FormatBase
from fxjit._values.fixed import Fixed, Scalar
from fxjit._values.operands import apply
from fxjit._values.records import Row, in_format_of, kernel, of_two_alike

_cos, _sin, _cross = kernel("cos"), kernel("sin"), kernel("cross")
_atan2 = kernel("atan2")
_dot2, _length2, _direction2 = kernel("dot2"), kernel("hypot"), kernel("direction2")
_dot3, _length3, _direction3 = kernel("dot3"), kernel("length3"), kernel("direction3")
_PLANES = {2: [(0, 1)], 3: [(1, 2), (2, 0), (0, 1)]}  # of each component of a cross product


class Vector(Row):
    __slots__ = ()

    @property
    def x(self) -> Fixed:
        return self._parts[0]

    @property
    def y(self) -> Fixed:
        return self._parts[1]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        is_length = function is np.linalg.norm and len(args) == 1 and not options
        return self.length() if is_length else NotImplemented  # type: ignore[attr-defined]


class Vec2(Vector):
    """An immutable pair of values of one format. An int is loaded into that format."""

    __module__ = "fxjit"
    __slots__ = ()
    _shape = (2,)

    def __init__(self, x: Scalar, y: Scalar) -> None:
        self._load(x, y)

    @of_two_alike
    def dot(self, other: Vec2) -> Fixed:
        """Rounded once. In Q16.16 it overflows from lengths of 181: to test a range, compare
        `length()`, or use a wider format's `W.dot(a, b)`."""
        return _dot2(*self, *other)

    @of_two_alike
    def cross(self, other: Vec2) -> Fixed:
        """x·other.y − y·other.x, rounded once."""
        return _cross(*self, *other)

    def length(self) -> Fixed:
        """The nearest value. The squares cannot overflow."""
        return _length2(*self)

    def normalized(self) -> Vec2:
        """The nearest to the unit vector in this direction. Zero stays zero."""
        return Vec2(_direction2(self.x, self.y), _direction2(self.y, self.x))

    @of_two_alike
    def angle_to(self, other: Vec2) -> Fixed:
        """From −π to π, positive from x toward y."""
        u, w = self.normalized(), other.normalized()
        return _atan2(u.cross(w), u.dot(w))

    def perp(self) -> Vec2:
        """A quarter turn from x toward y."""
        return Vec2(-self.y, self.x)

    def rotated(self, a: Scalar) -> Vec2:
        """By `a` radians, from x toward y."""
        angle = in_format_of(self.x, a)
        c, s = _cos(angle), _sin(angle)
        return Vec2(_cross(*self, s, c), _dot2(*self, s, c))


class Vec3(Vector):
    """An immutable triple of values of one format. An int is loaded into that format."""

    __module__ = "fxjit"
    __slots__ = ()
    _shape = (3,)

    def __init__(self, x: Scalar, y: Scalar, z: Scalar) -> None:
        self._load(x, y, z)

    @property
    def z(self) -> Fixed:
        return self._parts[2]

    @of_two_alike
    def dot(self, other: Vec3) -> Fixed:
        """Rounded once. In Q16.16 it overflows from lengths of 181: to test a range, compare
        `length()`, or use a wider format's `W.dot(a, b)`."""
        return _dot3(*self, *other)

    @of_two_alike
    def cross(self, other: Vec3) -> Vec3:
        """Each component is rounded once."""
        return Vec3._of(_cross(self[i], self[j], other[i], other[j]) for i, j in _PLANES[3])

    def length(self) -> Fixed:
        """The nearest value. The squares cannot overflow."""
        return _length3(*self)

    def normalized(self) -> Vec3:
        """The nearest to the unit vector in this direction. Zero stays zero."""
        x, y, z = self
        return Vec3(_direction3(x, y, z), _direction3(y, z, x), _direction3(z, x, y))

    @of_two_alike
    def angle_to(self, other: Vec3) -> Fixed:
        """From 0 to π."""
        u, w = self.normalized(), other.normalized()
        return _atan2(u.cross(w).length(), u.dot(w))


VECTORS: dict[int, type[Vector]] = {2: Vec2, 3: Vec3}


def cross_product(into: FormatBase, a: Any, b: Any) -> Any:
    are_vectors = isinstance(a, Vector) and type(a) is type(b)
    if are_vectors:
        u, w = a._parts, b._parts
    elif all(hasattr(x, "__array_function__") and getattr(x, "ndim", 0) for x in (a, b)):
        if a.shape[-1] != b.shape[-1] or a.shape[-1] not in _PLANES:
            raise ValueError(
                f"cross takes arrays whose last axes are both 2 or both 3 long, not shapes "
                f"{a.shape} and {b.shape}"
            )
        u, w = ([x[..., n] for n in range(x.shape[-1])] for x in (a, b))
    else:
        raise TypeError(
            "cross takes two vectors of one size, or in Python two arrays; "
            f"not a {type(a).__name__} and a {type(b).__name__}"
        )
    parts = [
        apply(OPERATIONS["cross"], u[i], u[j], w[i], w[j], into=into) for i, j in _PLANES[len(u)]
    ]
    return parts[0] if len(u) == 2 else Vec3._of(parts) if are_vectors else np.stack(parts, -1)
