"""Semi-implicit Euler for one body."""

from collections.abc import Callable

from fxref._format import Format


def integrate(
    accel: Callable[[int, int], int], format: Format, p: int, v: int, dt: int, steps: int
) -> tuple[int, int]:
    """The final `(p, v)`. Everything is raw, as are the arguments and result of `accel(p, v)`."""

    def advanced(x: int, rate: int) -> int:
        change = format.quantize(format.value(rate) * format.value(dt)).raw
        return format.quantize(format.value(x + change)).raw

    for _ in range(steps):
        v = advanced(v, accel(p, v))
        p = advanced(p, v)
    return p, v
