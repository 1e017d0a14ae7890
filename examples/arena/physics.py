"""Rigid circles and boxes: contacts, an impulse solver that can stack them, and rays."""

from enum import Enum
from typing import NamedTuple

import numpy as np

import fxjit as fx
from fxjit import Vec2

Q = fx.Q16_16
ENDLESS = fx.Format(16, 16, overflow="saturate")  # for a quotient that a float would call infinite

ZERO = Vec2(Q(0), 0)
DT, GRAVITY, FRICTION = Q("1/60"), Vec2(Q(0), -20), Q("0.6")
SLOP, STIFFNESS = Q("0.01"), 12  # how deep bodies may rest in each other, and how fast they part
ROUNDS = 10  # of the solver


class Shape(Enum):
    CIRCLE, BOX = range(2)


@fx.struct
class Body:
    """One with no inverse mass stays put. A circle's radius is `half.x`."""

    shape: Shape = Shape.BOX
    position: Vec2 = ZERO
    half: Vec2 = ZERO
    inverse_mass: fx.Fixed = Q(0)
    inverse_inertia: fx.Fixed = Q(0)
    velocity: Vec2 = ZERO
    angle: fx.Fixed = Q(0)
    spin: fx.Fixed = Q(0)
    axis: Vec2 = ZERO  # its own x axis
    extent: Vec2 = ZERO  # half the size of the upright box around it

    def turn(self, by: fx.Fixed) -> None:
        self.angle += by
        self.axis = Vec2(fx.cos(self.angle), fx.sin(self.angle))
        x, y = abs(self.axis.x), abs(self.axis.y)
        box = Vec2(x * self.half.x + y * self.half.y, y * self.half.x + x * self.half.y)
        self.extent = box if self.shape is Shape.BOX else self.half

    def push(self, impulse: Vec2, arm: Vec2) -> None:
        self.velocity += impulse * self.inverse_mass
        self.spin += arm.cross(impulse) * self.inverse_inertia

    def velocity_at(self, arm: Vec2) -> Vec2:
        return self.velocity + arm.perp() * self.spin

    def give(self, arm: Vec2, way: Vec2) -> fx.Fixed:
        """The speed that a point gains, for an impulse of 1 that way."""
        return self.inverse_mass + self.inverse_inertia * arm.cross(way) ** 2


def along(axis: Vec2, v: Vec2) -> Vec2:
    """From the world's axes to a pair that is turned."""
    return Vec2(axis.dot(v), axis.cross(v))


def back_from(axis: Vec2, v: Vec2) -> Vec2:
    return axis * v.x + axis.perp() * v.y


@fx.struct
class Contact:
    """The x of its `mass` and its `impulse` is along the normal, and the y across it."""

    a: int = np.int16(0)  # type: ignore[assignment]
    b: int = np.int16(0)  # type: ignore[assignment]
    corner: int = np.int8(0)  # type: ignore[assignment]
    arm_a: Vec2 = ZERO
    arm_b: Vec2 = ZERO
    normal: Vec2 = ZERO  # from a to b
    mass: Vec2 = ZERO
    parting: fx.Fixed = Q(0)  # the speed that it aims for
    impulse: Vec2 = ZERO

    @property
    def key(self) -> tuple[int, int, int]:
        return self.a, self.b, self.corner


class Touch(NamedTuple):
    point: Vec2
    normal: Vec2
    depth: fx.Fixed

    def flipped(self) -> "Touch":
        return self._replace(normal=-self.normal)


def with_circle(body: Body, circle: Body) -> Touch | None:
    radius, centre = circle.half.x, circle.position - body.position
    if body.shape is Shape.CIRCLE:
        depth, normal = body.half.x + radius - centre.length(), centre.normalized()
        return Touch(body.position + normal * body.half.x, normal, depth) if depth > 0 else None
    (x, y), (width, height) = along(body.axis, centre), body.half
    nearest = Vec2(fx.clamp(x, -width, width), fx.clamp(y, -height, height))
    outward = Vec2(x, y) - nearest
    depth = radius - outward.length()
    if outward == ZERO:  # it leaves by the nearest side
        outward = Vec2(x, 0) if width - abs(x) < height - abs(y) else Vec2(0, y)
        depth += min(width - abs(x), height - abs(y))
    if depth < 0:
        return None
    point = body.position + back_from(body.axis, nearest)
    return Touch(point, back_from(body.axis, outward.normalized()), depth)


def widest_gap(box: Body, other: Body) -> tuple[fx.Fixed, Vec2, Vec2]:
    """Beyond any side of the box. With that side's normal, and the half size along and across."""
    apart = other.position - box.position

    def beyond(normal: Vec2, half: Vec2) -> tuple[fx.Fixed, Vec2, Vec2]:
        x, y = along(other.axis, normal)
        gap = abs(apart.dot(normal)) - half.x - abs(x) * other.half.x - abs(y) * other.half.y
        return gap, normal if apart.dot(normal) > 0 else -normal, half

    sides = beyond(box.axis, box.half), beyond(box.axis.perp(), Vec2(box.half.y, box.half.x))
    return max(sides, key=lambda side: side[0])


def on_side(box: Body, normal: Vec2, half: Vec2, other: Body, end: int) -> Touch | None:
    """One end of the other box's facing edge, cut to the length of this one's side."""
    (x, y), (width, height) = along(other.axis, normal), other.half
    if abs(x) > abs(y):
        middle, edge = Vec2(-width if x > 0 else width, 0), Vec2(0, height)
    else:
        middle, edge = Vec2(0, -height if y > 0 else height), Vec2(width, 0)
    middle = back_from(other.axis, middle) + other.position - box.position
    edge = back_from(other.axis, edge)
    point = middle + edge * fx.clamp(
        (end * half.y - normal.cross(middle)) / normal.cross(edge), -1, 1
    )
    depth = half.x - point.dot(normal)
    return Touch(box.position + point, normal, depth) if depth >= 0 else None


def touches(a: Body, b: Body) -> tuple[Touch | None, Touch | None]:
    if b.shape is Shape.CIRCLE:
        return with_circle(a, b), None
    if a.shape is Shape.CIRCLE:
        return (touch := with_circle(b, a)) and touch.flipped(), None
    (gap_a, normal_a, half_a), (gap_b, normal_b, half_b) = widest_gap(a, b), widest_gap(b, a)
    if max(gap_a, gap_b) > 0:
        return None, None
    if gap_b < gap_a + SLOP / 2:  # near a tie it keeps to one side, or a stack would jitter
        return on_side(a, normal_a, half_a, b, -1), on_side(a, normal_a, half_a, b, 1)
    first, second = on_side(b, normal_b, half_b, a, 1), on_side(b, normal_b, half_b, a, -1)
    return first and first.flipped(), second and second.flipped()


def find_contacts(bodies: fx.List[Body], contacts: fx.List[Contact]) -> None:
    """In the order of their keys."""
    for i, a in enumerate(bodies):
        near = [
            j
            for j in range(i + 1, len(bodies))
            if abs(bodies[j].position.x - a.position.x) <= bodies[j].extent.x + a.extent.x
            and abs(bodies[j].position.y - a.position.y) <= bodies[j].extent.y + a.extent.y
            and (a.inverse_mass or bodies[j].inverse_mass)
        ]
        for j in near:
            for corner, touch in enumerate(touches(a, b := bodies[j])):
                if touch and len(contacts) < contacts.capacity:
                    arm_a, arm_b = touch.point - a.position, touch.point - b.position
                    x, y = (
                        a.give(arm_a, n) + b.give(arm_b, n)
                        for n in (touch.normal, touch.normal.perp())
                    )
                    parting = max(touch.depth - SLOP, Q(0)) * STIFFNESS
                    mass = Vec2(1 / x, 1 / y)
                    contacts.append(
                        Contact(i, j, corner, arm_a, arm_b, touch.normal, mass, parting)
                    )


def apply(contact: Contact, a: Body, b: Body, impulse: Vec2) -> None:
    a.push(-impulse, contact.arm_a)
    b.push(impulse, contact.arm_b)


def solve(bodies: fx.List[Body], contacts: fx.List[Contact], earlier: fx.List[Contact]) -> None:
    """A contact that lasts begins with its earlier impulse, which is what lets a stack rest."""
    n = 0
    for c in contacts:
        while n < len(earlier) and earlier[n].key < c.key:
            n += 1
        if n < len(earlier) and earlier[n].key == c.key:
            c.impulse = earlier[n].impulse
            apply(c, bodies[c.a], bodies[c.b], back_from(c.normal, c.impulse))
    for _ in range(ROUNDS):
        for c in contacts:
            a, b = bodies[c.a], bodies[c.b]
            apart, sliding = along(c.normal, b.velocity_at(c.arm_b) - a.velocity_at(c.arm_a))
            press = max(c.impulse.x + (c.parting - apart) * c.mass.x, Q(0))
            drag = fx.clamp(c.impulse.y - sliding * c.mass.y, -FRICTION * press, FRICTION * press)
            apply(c, a, b, back_from(c.normal, Vec2(press, drag) - c.impulse))
            c.impulse = Vec2(press, drag)


def advance(bodies: fx.List[Body], contacts: fx.List[Contact]) -> None:
    for body in bodies:
        if body.inverse_mass:
            body.velocity += GRAVITY * DT
    earlier = contacts.copy()
    contacts.clear()
    find_contacts(bodies, contacts)
    solve(bodies, contacts, earlier)
    for body in bodies:
        body.position += body.velocity * DT
        body.turn(body.spin * DT)


class Hit(NamedTuple):
    body: int
    distance: fx.Fixed


def distance_to(body: Body, origin: Vec2, way: Vec2) -> fx.Fixed | None:
    """Where a ray enters it."""
    start = origin - body.position
    if body.shape is Shape.CIRCLE:
        miss = abs(way.cross(start))
        return -way.dot(start) - fx.sqrt(body.half.x**2 - miss**2) if miss < body.half.x else None
    enters, leaves = Q(0), Q.max
    for p, d, half in zip(along(body.axis, start), along(body.axis, way), body.half, strict=False):
        first, second = (Q(ENDLESS.div(side - p, d or Q.ulp)) for side in (-half, half))
        enters, leaves = max(enters, min(first, second)), min(leaves, max(first, second))
    return enters if enters <= leaves else None


def cast(
    bodies: fx.List[Body], origin: Vec2, way: Vec2, reach: fx.Fixed, ignore: int
) -> Hit | None:
    nearest = Hit(-1, reach)
    for i, body in enumerate(bodies):
        distance = distance_to(body, origin, way)
        if distance is not None and 0 <= distance < nearest.distance and i != ignore:
            nearest = Hit(i, distance)
    return nearest if nearest.body >= 0 else None
