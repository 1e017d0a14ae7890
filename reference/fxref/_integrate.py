"""Semi-implicit Euler and leapfrog, for one body."""

from collections.abc import Callable

from fxref._format import Format


def integrate(
    accel: Callable[..., int],
    format: Format,
    p: int,
    v: int,
    dt: int,
    steps: int,
    *,
    method: str = "euler",
    time: int | None = None,
) -> tuple[int, int]:
    """The final `(p, v)`. Everything is raw, as are the arguments and result of `accel(p, v)`; or
    with `time`, of `accel(p, v, t)`."""

    def advanced(x: int, rate: int, span: int) -> int:
        change = format.quantize(format.value(rate) * format.value(span)).raw
        return format.quantize(format.value(x + change)).raw

    is_leapfrog = {"euler": False, "leapfrog": True}[method]
    half = format.quantize(format.value(dt) / 2).raw if is_leapfrog else 0
    for n in range(steps):
        p = advanced(p, v, half)
        clock = [] if time is None else [advanced(time, n << format.frac_bits, dt)]
        clock = [format.quantize(format.value(t + half)).raw for t in clock]
        v = advanced(v, accel(p, v, *clock), dt)
        p = advanced(p, v, half if is_leapfrog else dt)
    return p, v
