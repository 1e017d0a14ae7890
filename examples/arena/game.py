"""Two players shoot at each other round a pile of crates, while a bot hunts the nearer one."""

from enum import Enum, IntFlag

import numpy as np
from numpy.typing import NDArray

import fxjit as fx
from examples.arena import physics
from examples.arena.physics import DT, GRAVITY, ZERO, Body, Contact, Q, Shape, cast
from fxjit import Vec2

WIDTH, HEIGHT = 40, 20
BOT = 2  # its body comes after the players'
HALF = Q("0.5")
SPAWNS = Vec2(Q(3), 15), Vec2(Q(37), 15)


class Keys(IntFlag):
    LEFT, RIGHT, JUMP, FIRE, LASER = 1, 2, 4, 8, 16


class Mode(Enum):
    IDLE, RUNNING, FLYING, STUNNED, DEAD = range(5)


@fx.struct
class Player:
    facing: int = 1
    mode: Mode = Mode.IDLE
    wait: int = 0  # ticks, while stunned or dead
    reload: int = 0
    health: int = 100
    deaths: int = 0

    def hurt(self, damage: int) -> None:
        if self.mode is not Mode.DEAD:
            self.health -= damage
            self.mode, self.wait = (Mode.STUNNED, 15) if self.health > 0 else (Mode.DEAD, 120)
            self.deaths += self.health <= 0


@fx.struct
class Shot:
    owner: int = 0
    position: Vec2 = ZERO
    way: Vec2 = ZERO
    life: int = 90


@fx.struct
class World:
    bodies: fx.List[Body] = fx.List(Body, 128)
    contacts: fx.List[Contact] = fx.List(Contact, 512)
    players: fx.List[Player] = fx.List(Player, 2)
    shots: fx.List[Shot] = fx.List(Shot, 32)
    tick: int = 0
    rng: fx.Rng = fx.Rng(1)

    def shoot(self, owner: int, origin: Vec2, way: Vec2, reach: fx.Fixed, damage: int) -> bool:
        """Whether it hits anything."""
        hit = cast(self.bodies, origin, way, reach, ignore=owner)
        if hit:
            body = self.bodies[hit.body]
            body.push(way * 3, origin + way * hit.distance - body.position)
            if hit.body < len(self.players):
                self.players[hit.body].hurt(damage)
        return hit is not None


def control(world: World, n: int, keys: Keys) -> None:
    player, body = world.players[n], world.bodies[n]
    player.reload, player.wait = max(player.reload - 1, 0), max(player.wait - 1, 0)
    if player.wait:
        return
    if player.mode is Mode.DEAD:
        player.health, body.position = 100, SPAWNS[n]
    heading = (Keys.RIGHT in keys) - (Keys.LEFT in keys)
    ground = cast(world.bodies, body.position, Vec2(Q(0), -1), Q("0.6"), ignore=n)
    player.facing = heading or player.facing
    player.mode = Mode.FLYING if not ground else Mode.RUNNING if heading else Mode.IDLE
    rise = 11 if ground and Keys.JUMP in keys else body.velocity.y
    body.velocity = Vec2(fx.lerp(body.velocity.x, Q(8 * heading), Q("0.2")), rise)
    if keys & (Keys.FIRE | Keys.LASER) and not player.reload:
        aim = Vec2(Q(player.facing), 0).rotated(world.rng.uniform(Q("-0.05"), Q("0.05")))
        if Keys.FIRE in keys:
            world.shots.append(Shot(n, body.position, aim))
        else:
            world.shoot(n, body.position, aim, Q(30), damage=20)
        player.reload = 10 if Keys.FIRE in keys else 40


def hunt(bodies: fx.List[Body]) -> None:
    """The bot flies round the boxes, by a search outward from its prey over a grid of cells."""
    bot, is_seen = bodies[BOT], np.ones((WIDTH + 2, HEIGHT + 2), np.bool_)
    is_seen[1:-1, 1:-1] = False

    def cell(point: Vec2) -> tuple[int, int]:
        return int(fx.clamp(point.x, 0, WIDTH - 1)) + 1, int(fx.clamp(point.y, 0, HEIGHT - 1)) + 1

    for body in bodies:
        if body.shape is Shape.BOX and body.inverse_mass:
            core = body.extent - Vec2(HALF, HALF)
            (left, bottom), (right, top) = cell(body.position - core), cell(body.position + core)
            is_seen[left : right + 1, bottom : top + 1] = True
    prey = min(bodies[:BOT], key=lambda x: (x.position - bot.position).length())
    way, queue, (bot_x, bot_y) = Vec2(Q(0), 1), [cell(prey.position)], cell(bot.position)
    for x, y in queue:
        if abs(x - bot_x) + abs(y - bot_y) <= 1:
            way = Vec2(x - HALF, y - HALF) - bot.position
            break
        for near in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
            if not is_seen[near]:
                is_seen[near] = True
                queue.append(near)
    bot.velocity = way.normalized() * 3 - GRAVITY * DT


@fx.jit(strict=True, cache=True)
def step(world: World, inputs: NDArray[np.int64]) -> None:
    for n in range(len(world.players)):
        control(world, n, Keys(inputs[n, 0] & 31))
    if world.tick % 4 == 0:
        hunt(world.bodies)
    for shot in world.shots:
        has_hit = world.shoot(shot.owner, shot.position, shot.way, reach=HALF, damage=10)
        shot.position += shot.way * HALF
        shot.life = 0 if has_hit else shot.life - 1
    world.shots.keep(lambda shot: shot.life > 0)
    physics.advance(world.bodies, world.contacts)
    world.tick += 1


def new_world(seed: int = 1) -> World:
    world = World(rng=fx.Rng(seed))

    def add(
        shape: Shape,
        x: fx.Fixed | int,
        y: fx.Fixed | int,
        half: Vec2,
        mass: int = 0,
        inertia: int = 0,
    ) -> None:
        """The mass and the inertia are given by their inverses."""
        world.bodies.append(Body(shape, Vec2(Q(x), y), half, Q(mass), Q(inertia)))
        world.bodies[-1].turn(Q(0))

    for x, y in (3, 1), (37, 1), (20, 18):
        add(Shape.CIRCLE, x, y, Vec2(HALF, HALF), 1)
    for x, y, width, height in (20, -1, 22, 1), (20, 21, 22, 1), (-1, 10, 1, 10), (41, 10, 1, 10):
        add(Shape.BOX, x, y, Vec2(Q(width), height))
    for row in range(10):
        for place in range(row - 9, 10 - row, 2):
            add(Shape.BOX, 20 + Q("0.55") * place, row + HALF, Vec2(HALF, HALF), 1, 6)
    for row in range(4):
        for column in (*range(5, 10), *range(31, 36)):
            add(Shape.CIRCLE, column + Q(row) / 16, row + 1, Vec2(Q("0.4"), Q("0.4")), 2, 25)
    world.players.append(Player())
    world.players.append(Player(facing=-1))
    return world
