"""Random programs on structs and `List`s. A `g` is a `Body`, and a `q` a `List` of those."""

from fuzz.programs import language
from fuzz.programs.language import LanguageWriter

# It runs with fxjit's `struct` and `List`, or with the oracle's.
CLASSES = """
@struct
class Body:
    hp: int = np.int16(7)
    alive: bool = True
    at: fx.Vec2 = fx.Vec2(Q(1), -2)
    mode: Mode = Mode.B
    mass: fx.Fixed = Q("0.5")
    path: np.ndarray = np.arange(3, dtype=np.int32)
    marks: List = List(np.uint8(0), 3)
    rng: fx.Rng = fx.Rng(3)

    def hurt(self, by=1):
        self.hp -= by
        self.alive = self.hp > 0
        return self.hp

    @property
    def reach(self):
        return self.at.x + self.mass

@struct
class World:
    tick: int = 0
    bodies: List = List(Body, 9)
    player: Body = Body(hp=40, mode=Mode.C)
    spare: List = List(Body, 9)
    scores: List = List(Q(0), 12)
    grid: np.ndarray = np.ones((4, 5), np.int8)

BOSS = Body(hp=99, path=np.full(3, 4, np.int32))

def weakest(bodies, otherwise):
    for body in bodies:
        if body.hp < otherwise.hp:
            otherwise = body
    return otherwise

def room_in(items):
    if len(items) == items.capacity:
        items.pop(0)
    return items
"""

_EXPRESSIONS = {
    "g": [
        *("world.player", "{q}[{i} % 3]", "{q}[-1]", "{g}.copy()", "({g} if {b} else {g})"),
        *(
            "Body()",
            "Body({i}, at=fx.Vec2({v}, 1), mass={i})",
            "Body(marks={g}.marks, rng={g}.rng)",
        ),
        *("weakest({q}, {g})", "min({q}, key=lambda x: x.reach, default={g})", "BOSS.copy()"),
        *("{q}.pop()", "{q}.pop({i} % 2)", "dataclasses.replace({g}, hp={i})"),
    ],
    "q": ["world.bodies", "world.spare", "({q} if {b} else {q})", "room_in({q})", "{q}.copy()"],
    "i": [
        *("{g}.hp", "{g}.hurt({i} % 9)", "len({q})", "int({g}.path[{i} % 3])", "sum({g}.marks)"),
        *("world.tick", "{g}.rng.below(7)", "sum(x.hp for x in {q}[{i} :] if x.alive)", "BOSS.hp"),
        *("int(world.grid[{i} % 4].sum())", "int(BOSS.path[{i} % 3])", "len({g}.marks)"),
    ],
    "b": ["({g} is {g})", "({g} == {g})", "({q} != {q})", "{g}.alive", "bool({q})", "({g} in {q})"],
    "v": ["{g}.reach", "{g}.at.y", "world.scores[{i} % 2]", "max(world.scores, default={v})"],
    "m": ["{g}.mode"],
}
_STATEMENTS = [
    *("{G} = {g}", "{G} = {g}", "{g}.hp = {i}", "{g}.hp += {i}", "{g}.at += fx.Vec2({v}, {i})"),
    *("{g}.mass = {n}", "{g}.mode = {m}", "{g}.path += {i} % 5", "{g}.path = {g}.path.copy()"),
    *("{g}.rng = fx.Rng({i})", "room_in({g}.marks).append({i} % 300)", "{g}.marks.sort()"),
    *("room_in({q}).append({g})", "room_in({q}).append({g})", "{q}.append({g})", "{q}.pop()"),
    *("{q}.swap({i} % 2, -1)", "{q}.keep(lambda x: x.hp != {i})", "{q}[{i} % 2] = {g}.copy()"),
    *("{q}.sort(key=lambda x: (x.hp % 3, x.mode), reverse={b})", "world.player = {g}.copy()"),
    *("world.spare = {q}.copy()", "room_in(world.scores).append({n})", "world.scores[-1] += {v}"),
    *("world.grid[{i} % 4] += {g}.path[0] % 2", "world.tick += {i} % 9", "{q}[0] = {g}"),
    *("{g}.marks.clear()", "world.scores.keep(lambda x: x < {v})"),
]


class StructWriter(LanguageWriter):
    header, parameters = language.HEADER + CLASSES, f"{language.PARAMETERS}, world"
    expressions = language.EXPRESSIONS | {
        kind: language.EXPRESSIONS.get(kind, [])[::3] + forms
        for kind, forms in _EXPRESSIONS.items()
    }
    statements = [x for x in language.STATEMENTS[::3] if "print" not in x] + _STATEMENTS
    first_values = language.FIRST_VALUES | {"g": "world.player"}
    results = "i0, i1, v0, v1, m0, b0, b1, o0, g0, g1"

    def plainest(self, kind: str) -> str:
        is_list = kind == "q"
        return (
            self.chance.choice(["world.bodies", "world.spare"])
            if is_list
            else super().plainest(kind)
        )

    def for_statement(self, depth: int) -> None:
        if self.chance.random() < 0.25:
            return super().for_statement(depth)
        heads = "{G} in {q}", "{I}, {G} in enumerate({q})", "{G} in reversed({q})", "{G} in {q}[1:]"
        head = self.chance.choice([*heads, "{G}, {G} in zip({q}, {q})", "{V} in world.scores"])
        return self.nested(f"for {self.filled(head, 2)}", depth, is_loop=True)
