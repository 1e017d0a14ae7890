"""A speed controller for a small motor, and a model of that motor to try it on."""

import fxjit as fx

Q = fx.Format(12, 20, rounding="half_up")
GAIN, INTEGRAL_GAIN, SMOOTHING, SUPPLY = Q("0.2"), Q("0.004"), Q("0.25"), Q(12)


@fx.jit
def control(memory: fx.FixedArray, wanted: fx.Fixed, measured: fx.Fixed) -> fx.Fixed:
    """The voltage for the next millisecond. `memory` starts as zeros."""
    smooth, integral = memory
    smooth += (measured - smooth) * SMOOTHING
    error = wanted - smooth
    integral = fx.clamp(integral + error * INTEGRAL_GAIN, -SUPPLY, SUPPLY)
    memory[0], memory[1] = smooth, integral
    volts: fx.Fixed = fx.clamp(error * GAIN + integral, -SUPPLY, SUPPLY)
    return volts


@fx.jit
def spin(speed: fx.Fixed, volts: fx.Fixed) -> fx.Fixed:
    """The motor's speed a millisecond later."""
    return speed + (volts * 40 - speed) * Q("0.02")


motor = fx.Export("motor")
motor.add(control, Q.zeros(2), Q(0), Q(0))
motor.add(spin, Q(0), Q(0))
