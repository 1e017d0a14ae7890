"""Random programs in all of portable Python, for CPython to judge.

Each name has one kind, by its first letter. Ints stay far below 64 bits, and an int that may have
been loaded as a value meets only the operators for which that makes no difference.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager

PARAMETERS = "a, k, i0, v0, m0"

HEADER = """\
import dataclasses, enum, heapq
from typing import NamedTuple
import numpy as np
import fxjit as fx

Q = fx.Q16_16

class Mode(enum.IntEnum):
    A, B, C = 0, 1, 3

    @property
    def following(self):
        return Mode.B if self is Mode.A else Mode.C if self == 1 else Mode.A

class Key(enum.IntFlag):
    X, Y, Z = 1, 2, 8

class Pair(NamedTuple):
    n: int
    x: fx.Fixed = Q("0.5")

    def scaled(self, by=2, *, plus=0):
        return self._replace(x=self.x * by + plus)

    def __add__(self, other):
        return Pair((self.n + other.n) % 50, self.x - other.x)

    def __lt__(self, other):
        return self.x < other.x

@dataclasses.dataclass(frozen=True)
class Rules:
    limit: int = 5
    gains: tuple = (Q(1), Q("-0.25"), Q(3))

class Failure(Exception):
    pass

RULES, PRIMES, COSTS = Rules(), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29], {Mode.A: 4, Mode.C: -1, 7: 2}

def mixed(p, /, q=3, *rest, r=-1, **more):
    return (p * 7 + q * 5 + sum(rest) * 3 + r * 2 + more.get("s", 9)) % 101

def found(items, wanted):
    for place, item in enumerate(items):
        if item == wanted:
            return place

def twice(function, x):
    return function(function(x))
"""

# In a form, {i} stands for an expression of kind i, {I} for a variable of it, and {e} for the
# variable of a comprehension or a lambda. {w} is an expression that may use that.
EXPRESSIONS = {
    "i": [
        *("({i} + {i})", "({i} - {i})", "({i} * {i} % 97)", "({i} // {i})", "({i} % {i})", "-{i}"),
        *("({i} & {i})", "({i} >> 1)", "abs({i})", "min({i}, {i})", "max({i}, {i}, {i})"),
        *("({i} if {b} else {i})", "({i} and {i})", "({i} or {i})", "({o} or {i})", "({o} + 1)"),
        *("int({v})", "int({b})", "({i}).bit_length()", "divmod({i}, 7)[{b}]", "len({l})"),
        *("int(k[{i}])", "int(k[{i} % len(k)])", "{L}[{i}]", "{L}[-1]", "{L}.pop()", "{p}.n"),
        *("PRIMES[{i} % 10]", "COSTS[{m}]", "COSTS.get({i}, {i})", "RULES.limit", "{m}.value"),
        *("int({f})", "({i}, {i}, {i})[{i}]", "sum({w} for {e} in {s})", "sum({l})", "{p}[0]"),
        *("min({s}, default={i})", "max({s}, key=lambda {e}: {w})", "heapq.heappop({L})"),
        *("mixed({i})", "mixed({i}, {i}, {i}, s={i})", "mixed({i}, r={i}, q={i})"),
        *(
            "mixed(*({i}, {i}))",
            "twice(lambda {e}: {w} % 31, {i})",
            "int(np.int8(np.int64({i} * 9)))",
        ),
        "int(np.array({l} + [0]).sum())",
    ],
    "b": [
        *("({i} < {i})", "({i} == {i})", "({v} >= {v})", "({n} > {i})", "({i} < {i} <= {i})"),
        *("(not {b})", "({b} and {b})", "({b} or {b})", "({O} is None)", "({o} == {i})"),
        *("({i} in {s})", "({i} not in ({i}, 2, 3))", "({p} < {p})", "({p} == {p})", "bool({l})"),
        *("(({i}, {v}) <= ({i}, {v}))", "({m} is Mode.B)", "(Key.Y in {f})", "({l} == {l})"),
        *("any({w} > 2 for {e} in {s})", "all({w} for {e} in {s})", "({i} in COSTS)", "bool({o})"),
    ],
    "v": [
        *("({v} + {v})", "({v} - {i})", "({v} * {v})", "({v} / {v})", "({n} * {v})", "Q({i})"),
        *("fx.sqrt({v})", "abs({v})", "a[{i}]", "a[{i} % len(a)]", "{p}.x", "RULES.gains[{i} % 3]"),
        *("({v} if {b} else {v})", "max({v}, {v})", "fx.Vec2({v}, {i}).perp().x", "a[{i} :].sum()"),
        *("sum((Q({w}) for {e} in {s}), {v})", "(a[:{o}] * {v} + {i}).max()", "twice(abs, {v})"),
    ],
    "n": ["{i}", "{v}", "({n} + {n})", "max({i}, {v})", "({i} if {b} else {v})", "sum(a[: {i}])"],
    "o": ["None", "{i}", "({i} if {b} else None)", "found({l}, {i})", "COSTS.get({m})"],
    "p": [
        "Pair({i})",
        "Pair(x={v}, n={i})",
        "({p} + {p})",
        "{p}.scaled(plus={i})",
        "min({p}, {p})",
    ],
    "m": ["Mode({i} % 4)", "Mode.C", "{m}.following", "({m} if {b} else Mode.A)"],
    "f": ["Key({i})", "({f} | {f})", "({f} & {i})", "~{f}", "({f} ^ Key.X)"],
    "l": [
        *("[]", "[{i}, {i}]", "[{w} for {e} in {s}]", "[{e} for {e} in {s} if {w} & 1]"),
        *("sorted({s})", "sorted({s}, key=lambda {e}: {w} % 3, reverse={b})", "list({s})"),
        *("([{i}] * ({i} % 5))", "{L}[{i} :]", "({l} + {l})[:20]", "{L}.copy()"),
    ],
    "s": [  # ints to loop over
        *("range({i} % 6)", "range({i} % 9, {i} % 9, -2)", "({i}, {i}, {i})", "{L}.copy()", "{l}"),
        *("reversed({l})", "PRIMES[:3]", "({w} for {e} in {s})", "(int({e}) for {e} in k)"),
    ],
}
FIRST_VALUES = {"b": "True", "n": "0", "o": "None", "p": "Pair(1)", "f": "Key.Y", "l": "[1, 2, 0]"}
STATEMENTS = [
    *("{I} = {i} % 1000", "{V} = {v}", "{B} = {b}", "{N} = {n}", "{N} += {v}", "{O} = {o}"),
    *("{P} = {p}", "{P} += {p}", "{M} = {m}", "{F} = {f}", "{F} |= Key.Z", "{L} = {l}[:20]"),
    *("{I}, {I} = {I}, {i} % 1000", "{I}, {V} = {p}", "{I}, {I} = {l}", "{I} ^= {i} % 1000"),
    *("a[{i} % len(a)] = {n}", "a[{i}] += {v}", "k[{i} % len(k)] = {i}", "a[1:] += a[:-1]"),
    *("k[{i} :] = k[::-1][{i} :]", "a[k % len(a)] = a * {v}", "k[k > {i}] -= 1", "{L}.sort()"),
    *("{L}[{i}] = {i} % 1000", "{L}.append({i} % 1000)", "heapq.heappush({L}, {i} % 1000)"),
    *("{L}.sort(key=lambda {e}: {w} % 4)", "assert {b} or {b} or {b}", "print({i}, {v}, {o}, {l})"),
    'print(f"{{{i}:3}} {{{m}!r}}", {p}.x, {b}, sep="|")',
]
_PATTERNS = [
    *("0, _, _", "1 | 2, None, _", "{I}, _, Mode.A | Mode.B", "_, int({I}), _ if {b}"),
    *("(3 as {I}), *_", "_, _, {M} if {b}", "_"),
]


class LanguageWriter:
    header, parameters = HEADER, PARAMETERS
    expressions, statements, first_values = EXPRESSIONS, STATEMENTS, FIRST_VALUES
    results = "i0, i1, v0, v1, m0, m1, b0, b1, n0, n1, o0, o1, p0, p1, f0, f1, l0, l1"

    def __init__(self, seed: int) -> None:
        self.chance, self.lines, self.indent = random.Random(seed), list[str](), 1
        self.loops = self.names = 0
        self.is_inner = False  # in a comprehension, a lambda or an inner function
        self.items: list[str] = []  # ints that loops and lambdas have named
        self.calls: list[str] = []  # of inner functions

    def program(self) -> str:
        self.emit("i1, i2, v1, m1 = 1, len(a), Q(2), Mode.A")
        for kind, value in self.first_values.items():
            self.emit(f"{kind}0, {kind}1 = {value}, {value}")
        for n in range(self.chance.randrange(3)):
            with self.inner_function(f"inner{n}(i3, *, i4={self.expression('i', 1)})"):
                names = (f"{x}0, {x}1" for x in ("i", "v", "m", *self.first_values))
                self.emit(f"nonlocal i2, {', '.join(names)}")
                self.block(2)
                self.emit(f"return ({self.expression('i', 2)} + i3 - i4) % 100")
            self.calls += [f"inner{n}({{i}})", f"inner{n}({{i}}, i4={{i}})"]
        self.block(3, least=3)
        self.leave()
        return "\n".join([self.header, f"def program({self.parameters}):", *self.lines, ""])

    def emit(self, line: str) -> None:
        self.lines.append("    " * self.indent + line)

    @contextmanager
    def indented(self, head: str) -> Iterator[None]:
        self.emit(f"{head}:")
        self.indent += 1
        yield
        self.indent -= 1

    @contextmanager
    def inner_function(self, head: str) -> Iterator[None]:
        self.is_inner = True
        with self.indented(f"def {head}"):
            yield
        self.is_inner = False

    def filled(self, form: str, depth: int) -> str:
        self.names += 1
        item, writer = f"e{self.names}", self

        class Parts(dict[str, str]):
            def __missing__(self, kind: str) -> str:
                if kind == "e":
                    return item
                if kind.isupper():
                    return f"{kind.lower()}{writer.chance.randrange(2)}"
                if kind != "w":
                    return writer.expression(kind, depth - 1)
                before, writer.is_inner = writer.is_inner, True
                writer.items.append(item)
                text = f"({item} + {writer.expression('i', depth - 1)})"
                writer.items.pop()
                writer.is_inner = before
                return text

        return form.format_map(Parts())

    def plainest(self, kind: str) -> str:
        chance = self.chance
        if kind in "sl":
            return chance.choice(["[3, 1, 2]", "l0.copy()", "l1[:9]"])
        if kind == "i" and chance.random() < 0.6:
            unsure = ["u"] * (not self.is_inner and self.has_assigned_u and chance.random() < 0.3)
            return chance.choice(["0", "1", "2", "-1", "i2", *self.items * 3, *unsure])
        return f"{kind}{chance.randrange(2)}"

    def expression(self, kind: str, depth: int) -> str:
        chance = self.chance
        if depth <= 0 or chance.random() < 0.25:
            return self.plainest(kind)
        if kind == "i" and chance.random() < 0.12:
            walrus = [] if self.is_inner or self.is_in_iterable else ["({I} := {i} % 1000)"]
            if forms := self.calls + walrus:
                return self.filled(chance.choice(forms), depth)
        form = chance.choice(self.expressions[kind])
        before, self.is_in_iterable = self.is_in_iterable, self.is_in_iterable or " for " in form
        text, self.is_in_iterable = self.filled(form, depth), before
        return text

    is_in_iterable = False  # where Python allows no `:=`

    @property
    def has_assigned_u(self) -> bool:
        """`u` is set on some paths only."""
        return any(x.lstrip().startswith(("u =", "for u ")) for x in self.lines)

    def leave(self) -> None:
        if self.is_inner:
            self.emit(f"return {self.expression('i', 1)} % 100")
        else:
            self.emit(f"return {self.results}")

    def block(self, depth: int, least: int = 1) -> None:
        for _ in range(self.chance.randint(least, least + 2)):
            self.statement(depth)

    def nested(self, head: str, depth: int, is_loop: bool = False) -> None:
        with self.indented(head):
            self.loops += is_loop
            self.block(depth - 1)
            if not is_loop and self.chance.random() < 0.3:
                self.jump()
            self.loops -= is_loop

    def jump(self) -> None:
        way = self.chance.choice(["return", "raise", *["break", "continue"] * 3 * bool(self.loops)])
        if way == "return":
            self.leave()
        else:
            self.emit(self.filled("raise Failure({i}, {v})", 1) if way == "raise" else way)

    def statement(self, depth: int) -> None:
        chance = self.chance
        kind = (
            chance.choice(["if", "if", "for", "for", "while", "match", *[""] * 7]) if depth else ""
        )
        if not kind:
            own = [] if self.is_inner else ["u = {i} % 1000"] * 2
            self.emit(self.filled(chance.choice(self.statements + own), 3))
        elif kind == "match":
            with self.indented(self.filled("match {i} % 4, {o}, {m}", 2)):
                for n in sorted(chance.sample(range(len(_PATTERNS)), 3)):
                    self.nested(f"case {self.filled(_PATTERNS[n], 2)}", depth)
        else:
            getattr(self, f"{kind}_statement")(depth)
            if chance.random() < 0.35:
                self.nested("else", depth)

    def if_statement(self, depth: int) -> None:
        for word in ["if", "elif", "elif"][: self.chance.choice([1, 1, 2, 3])]:
            test = self.chance.choice(["{b}", "{b}", "{b}", "{o}", "{L}", "{f}", "{b} and not {i}"])
            self.nested(f"{word} {self.filled(test, 3)}", depth)

    def for_statement(self, depth: int) -> None:
        heads = [
            "{e} in {s}",
            "{e}, {I} in enumerate({s})",
            "{e}, {V} in zip({l}, a)",
            "{e} in {L}",
        ]
        head = self.filled(self.chance.choice(heads + ["u in {s}"] * (not self.is_inner)), 3)
        self.items.append(item := head.split()[0].strip(",").replace("u", "1"))
        with self.indented(f"for {head}"):
            self.loops += 1
            if head[-2] == "l":
                self.emit(f"if len({head[-2:]}) > 30: break")
            self.block(depth - 1)
            self.loops -= 1
        self.items.remove(item)

    def while_statement(self, depth: int) -> None:
        self.names += 1
        self.emit(f"{(fuel := f'fuel{self.names}')} = 0")
        self.nested(f"while ({fuel} := {fuel} + 1) < 6 and {self.expression('b', 2)}", depth, True)
