"""Mat3 and Quat. Each component of a product is a formula on raw values, rounded once."""

from __future__ import annotations

import operator
from typing import Any, overload

from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._values.fixed import Fixed, Scalar
from fxjit._values.operands import result_of
from fxjit._values.records import (
    Record,
    Row,
    exact_parts,
    in_format_of,
    kernel,
    of_two_alike,
    rounded,
)
from fxjit._values.solving import adjugate
from fxjit._values.vectors import Vec3

_cos, _sin, _direction4 = kernel("cos"), kernel("sin"), kernel("direction4")
Raws = list[Any]  # of a matrix, row by row


class Mat3(Record):
    """An immutable 3 × 3 matrix. Each row is a Vec3, or three values or ints."""

    __module__ = "fxjit"
    __slots__ = ()
    _shape = (3, 3)

    def __init__(self, row0: Any, row1: Any, row2: Any) -> None:
        rows = [tuple(x) if hasattr(x, "__iter__") else () for x in (row0, row1, row2)]
        if any(len(x) != 3 for x in rows):
            raise TypeError("each row of a Mat3 is a Vec3, or three values")
        self._load(*rows[0], *rows[1], *rows[2])

    @property
    def rows(self) -> tuple[Vec3, ...]:
        return tuple(Vec3(*self._parts[n : n + 3]) for n in (0, 3, 6))

    @property
    def T(self) -> Mat3:
        return self._of(x for n in range(3) for x in self._parts[n::3])

    @overload
    def __matmul__(self, other: Mat3) -> Mat3: ...
    @overload
    def __matmul__(self, other: Vec3) -> Vec3: ...
    def __matmul__(self, other: Any) -> Any:
        if type(other) not in (Mat3, Vec3):
            raise TypeError(f"a Mat3 multiplies a Mat3 or a Vec3, not a {type(other).__name__}")
        return other._of(rounded(self._format, x, 2) for x in _times(*exact_parts(self, other)))

    def determinant(self) -> Fixed:
        return rounded(self._format, self._adjugate()[1], 3)

    def inverse(self) -> Mat3:
        """ZeroDivisionError only if it is exactly singular. The determinant need not fit."""
        format, (rows, determinant) = self._format, self._adjugate()
        fracs = 2 * format.frac_bits, 3 * format.frac_bits
        over = Call(OPERATIONS["cofactor_over"], format._spec, fracs, "inverse")
        return self._of(result_of(over, format, x, determinant) for row in rows for x in row)

    def _adjugate(self) -> tuple[list[Raws], Any]:
        (raws,) = exact_parts(self)
        return adjugate([raws[:3], raws[3:6], raws[6:]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Mat3, self.rows

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.rows))})"

    def __repr__(self) -> str:
        return f"Mat3{self.rows}"


class Quat(Row):
    """An immutable quaternion w + xi + yj + zk, with Hamilton's product: ij = k."""

    __module__ = "fxjit"
    __slots__ = ()
    _shape = (4,)

    def __init__(self, w: Scalar, x: Scalar, y: Scalar, z: Scalar) -> None:
        self._load(w, x, y, z)

    @classmethod
    def from_axis_angle(cls, axis: Vec3, a: Scalar) -> Quat:
        """A turn of `a` radians about `axis`, which may have any length."""
        half = in_format_of(_vector(axis).x, a) / 2
        return cls(_cos(half), *axis.normalized() * _sin(half))

    @property
    def w(self) -> Fixed:
        return self._parts[0]

    @property
    def x(self) -> Fixed:
        return self._parts[1]

    @property
    def y(self) -> Fixed:
        return self._parts[2]

    @property
    def z(self) -> Fixed:
        return self._parts[3]

    def __mul__(self, other: Quat | Scalar) -> Quat:
        if not isinstance(other, Quat):
            return super().__mul__(other)
        (w, x, y, z), (s, i, j, k) = exact_parts(self, other)
        product = (
            w * s - x * i - y * j - z * k,
            w * i + x * s + y * k - z * j,
            w * j - x * k + y * s + z * i,
            w * k + x * j - y * i + z * s,
        )
        return self._of(rounded(self._format, part, 2) for part in product)

    @of_two_alike
    def dot(self, other: Quat) -> Fixed:
        return rounded(self._format, sum(map(operator.mul, *exact_parts(self, other))), 2)

    def conjugate(self) -> Quat:
        return Quat(self.w, -self.x, -self.y, -self.z)

    def normalized(self) -> Quat:
        """The nearest to the unit quaternion in this direction. Zero stays zero."""
        return self._of(_direction4(*self._parts[n:], *self._parts[:n]) for n in range(4))

    def rotate(self, vec: Vec3) -> Vec3:
        """q·vec·q̄, which also scales by the square of q's length."""
        q, v = exact_parts(self, _vector(vec))
        return Vec3._of(rounded(self._format, x, 3) for x in _times(_matrix(*q), v))

    def to_matrix(self) -> Mat3:
        """The map that `rotate` is."""
        return Mat3._of(rounded(self._format, x, 2) for x in _matrix(*exact_parts(self)[0]))


def _vector(x: Vec3) -> Vec3:
    if type(x) is not Vec3:
        raise TypeError(f"a quaternion turns about or acts on a Vec3, not a {type(x).__name__}")
    return x


def _times(matrix: Raws, other: Raws) -> Raws:
    columns = len(other) // 3
    return [
        sum(map(operator.mul, matrix[row : row + 3], other[column::columns]))
        for row in (0, 3, 6)
        for column in range(columns)
    ]


def _matrix(w: Any, x: Any, y: Any, z: Any) -> Raws:
    return [
        *(w * w + x * x - y * y - z * z, 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), w * w - x * x + y * y - z * z, 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z),
    ]
