"""Three controllers for a microcontroller, each with example arguments. Each changes its state."""

from typing import Any

import fxjit as fx
from fxjit import Quat, Vec3

P = fx.Format(16, 16, rounding="half_up")
LIMIT = P(50)


@fx.jit
def pid(memory: Any, target: Any, measured: Any) -> Any:
    """The derivative is filtered, and the integral stops while the output is at its limit."""
    stored, slope, before = memory
    miss = target - measured
    slope = slope * P("0.8") + (before - measured) * 60
    demand = miss * 5 + stored + slope
    if abs(demand) < LIMIT:
        memory[0] = fx.clamp(stored + miss * P("0.01"), -LIMIT, LIMIT)
    memory[1], memory[2] = slope, measured
    return fx.clamp(demand, -LIMIT, LIMIT)


K = fx.Format(12, 20, rounding="half_up")
MOTION = K.array([[1, "0.05", 0, 0], [0, 1, 0, 0], [0, 0, 1, "0.05"], [0, 0, 0, 1]])
SENSOR = K.array([[1, 0, 0, 0], [0, 0, 1, 0]])
WANDER = K.array([[("0.002" if i == j else 0) for j in range(4)] for i in range(4)])


@fx.jit
def kalman(estimate: Any, spread: Any, fix: Any) -> None:
    """Tracks a position and a velocity in the plane."""
    ahead, doubt = MOTION @ estimate, MOTION @ spread @ MOTION.T + WANDER
    (a, b), (c, d) = SENSOR @ doubt @ SENSOR.T
    a, d, adjugate = a + K("0.5"), d + K("0.5"), K.zeros((2, 2))
    adjugate[0], adjugate[1] = (d, -b), (-c, a)
    gain = doubt @ SENSOR.T @ (adjugate / (a * d - b * c))
    estimate[:] = ahead + gain @ (fix - SENSOR @ ahead)
    spread[:] = doubt - gain @ SENSOR @ doubt


M = fx.Format(6, 26, rounding="half_up")


@fx.jit
def mahony(attitude: Any, drift: Any, rates: Vec3, felt: Vec3) -> None:
    """Turns by the gyroscope's rates, and leans toward where the accelerometer feels gravity."""
    q = Quat.at(attitude, 0)
    tilt = felt.normalized().cross(q.conjugate().rotate(Vec3(M(0), 0, 1)))
    drift[0] += tilt * M("0.0001")
    half = (rates + Vec3.at(drift, 0) + tilt) * M("0.001")
    attitude[0] = (q * Quat(M(1), half.x, half.y, half.z)).normalized()


EXAMPLES: dict[Any, tuple[Any, ...]] = {
    pid: (P.zeros(3), P(0), P(0)),
    kalman: (K.zeros(4), K.zeros((4, 4)), K.zeros(2)),
    mahony: (M.array([[1, 0, 0, 0]]), M.zeros((1, 3)), Vec3(M(0), 0, 0), Vec3(M(0), 0, 1)),
}
