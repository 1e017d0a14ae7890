"""Writes a random function with a loop in it.

Its parameters are always `PARAMETERS`. Its indices stay in range, unless it is to have them
checked, and its ints stay small, so that Python's are the same as Numba's.
"""

import random
from collections.abc import Callable, Iterator
from typing import TypeVar

from fuzz.programs.whole import whole_statement

T = TypeVar("T")

# a, b and c have n values; rows is (n, 3), pairs (n, 2) and sheet (4, n); table has 7. The ints in
# picks index table, and those in counts are from 0 to 5. s is a value, and k an int from 0 to 5.
PARAMETERS = "a, b, c, rows, pairs, sheet, table, picks, counts, flags, s, k, n"

_ONE_ARGUMENT = "sin", "cos", "atan", "exp", "exp2", "tan", "floor", "ceil", "round"
_RESTRICTED = "sqrt", "log", "log2", "asin", "acos"
_LOOPS = {
    "i in range(n)": 8,
    "i in range(1, n)": 1,
    "i in range(k, n)": 1,
    "i in range(n - 1, -1, -1)": 1,
    "i in range(0, n, 2)": 1,
    "i in range(n // 4)": 3,  # so that `4 * i + 3` is an index too
    "i in range(0, n, k + 1)": 1,
    "i, x0 in enumerate(a)": 1,
    "i, (x0, x1) in enumerate(zip(b, c))": 1,
}


class Writer:
    """Each program gets its own taste for the features, so that few have them all."""

    def __init__(self, seed: int, checks_indices: bool) -> None:
        self.chance = chance = random.Random(seed)
        self.checks_indices = checks_indices
        self.tastes: dict[str, float] = {}
        self.helpers: list[str] = []
        self.values, self.ints = ["s"], ["k"]
        self.inner: list[str] = []  # the counters of the loops around, which stay below 4
        self.in_helper, self.stride, self.calls = False, 0, 0
        self.written = chance.sample(
            ["a", "b", "c", "rows", "pairs", "sheet"], chance.randint(1, 3)
        )

    def pick(self, *options: T) -> T:
        return self.chance.choice(options)

    def one_of(self, makers: dict[str, tuple[float, Callable[[], T]]]) -> T:
        for name in makers:
            self.tastes.setdefault(name, self.pick(0.02, 0.02, 1, 1, 3))
        weights = [weight * self.tastes[name] for name, (weight, _) in makers.items()]
        return self.chance.choices(list(makers.values()), weights)[0][1]()

    def program(self) -> str:
        (header,) = self.chance.choices(list(_LOOPS), list(_LOOPS.values()))
        body, self.stride = [], self.pick(2, 3, 4) * ("// 4" in header)
        self.ints.append("i")
        for name in "x0", "x1", "x2":
            if name not in header and self.chance.random() < 0.97:  # else it is carried
                body.append(f"{name} = {self.place()}")
            self.values.append(name)
        body.append(f"m = {self.integer(1)}")
        self.ints.append("m")
        body += self.block(self.chance.randint(1, 5), 2)
        body.append(self.store())
        source, target = self.pick("a", "b", "c"), self.pick("a", "b", "c")
        for column in range(self.pick(self.stride, self.stride, self.stride // 2)):
            own = f"{target}[{self.stride} * i + {column}]"
            body.append(f"{own} = {source}[{self.strided(self.stride)}] - x{column % 3}")
        loop = [f"for {header}:", *indented(body)]
        if self.chance.random() < 0.1:
            loop = ["for _ in range(k % 3):", *indented(loop)]
        for _ in range(self.pick(0, 0, 1, 2)):
            loop.insert(self.pick(0, len(loop)), whole_statement(self.chance))
        results = ["total", "low", "high", "best", "where", "last", "tally", "found", "kept"]
        results += self.pick([], [], [], ["x1"], ["i"])
        start = [
            "x0 = x1 = x2 = total = low = high = best = last = s",
            "i = where = tally = kept = 0",
            "found = False",
        ]
        main = [
            f"def program({PARAMETERS}):",
            *indented([*start, *loop, f"return {', '.join(results)}"]),
        ]
        return "\n".join([*self.helpers, *main, ""])

    def block(self, statements: int, depth: int) -> list[str]:
        return [line for _ in range(statements) for line in self.statement(depth)]

    def statement(self, depth: int) -> list[str]:
        def nested(extra: int = 0) -> list[str]:
            return indented(self.block(self.chance.randint(1, 2 + extra), depth - 1))

        def branch() -> list[str]:
            lines = [f"if {self.condition(2)}:", *nested()]
            if self.chance.random() < 0.2:
                lines += [f"elif {self.condition(1)}:", *nested()]
            return lines + (["else:", *nested()] if self.chance.random() < 0.4 else [])

        def inner_loop(is_while: bool) -> list[str]:
            j = f"j{len(self.inner)}"
            most = self.pick("3", "min(k, 4)", f"({self.integer(1)}) % 5", "4")
            header = [f"for {j} in range({most}):"]
            if is_while:
                test = self.pick("", f" and {self.condition(1)}")
                header = [f"{j} = -1", f"while {j} + 1 < min({most}, 4){test}:", f"    {j} += 1"]
            self.inner.append(j)
            lines = nested(1)
            self.inner.pop()
            return header + lines + self.pick([], [], [], [], ["else:", *nested()])

        def jump() -> list[str]:
            how = (
                self.pick("break", "continue")
                if self.inner
                else self.pick("continue", "continue", "break")
            )
            return [
                f"if {self.condition(1) if self.inner or how == 'continue' else self.rare()}:",
                f"    {how}",
            ]

        variable = self.pick(*self.values[1:])
        makers: dict[str, tuple[float, Callable[[], list[str]]]] = {
            "assign": (
                4,
                lambda: [f"{variable} {self.pick('=', '=', '+=', '*=')} {self.value(2)}"],
            ),
            "int": (1, lambda: [f"m = {self.integer(2)}"]),
            "if": (3 * (depth > 0), branch),
            "for": (1.5 * (depth > 0), lambda: inner_loop(False)),
            "while": (0.8 * (depth > 0), lambda: inner_loop(True)),
            "jump": (1.0 * (bool(self.inner) or not self.in_helper), jump),
            "raise": (0.2, lambda: [f"if {self.rare()}:", "    raise ValueError('as written')"]),
        }
        if self.in_helper:
            makers["return"] = (
                3,
                lambda: [f"if {self.condition(1)}:", f"    return {self.value(1)}"],
            )
        else:
            makers |= {"store": (3, lambda: [self.store()]), "carry": (2, self.carried)}
            makers |= {"append": (1.5, self.appended), "recurrence": (1.5, self.recurrence)}
        return self.one_of(makers)

    def store(self) -> str:
        array, how = self.pick(*self.written), self.pick("=", "=", "+=", "-=")
        return self.one_of(
            {
                "own": (8, lambda: f"{self.element(array, 0.04)} {how} {self.value(2)}"),
                "row": (1, lambda: f"pairs[i] {self.pick('=', '+=')} {self.vector(1)}"),
                "scatter": (1, lambda: f"table[{self.table_index()}] {how} {self.value(1)}"),
                "fixed": (0.3, lambda: f"table[{self.pick('0', 'k', '-1')}] {how} {self.value(1)}"),
                "flag": (0.5, lambda: f"flags[i] = {self.condition(1)}"),
                "count": (0.5, lambda: f"counts[i] = ({self.integer(1)}) % 6"),
            }
        )

    def carried(self) -> list[str]:
        x, test = self.value(1), self.pick("<", "<=", ">", ">=")
        return self.pick(
            [f"total {self.pick('+=', '-=')} {x}"],
            [f"total += {x}"],
            [f"low = min(low, {x})"],
            [f"high = max({x}, high)"],
            [f"x2 = {x}", f"if x2 {test} best:", "    best, where = x2, i"],
            [f"last = {x}"],
            [f"tally {self.pick('+=', '^=', '|=')} {self.integer(1)}"],
            ["tally += 1"],
            [f"found = {self.pick('True', 'not found', f'found or {self.condition(0)}')}"],
            self.pick(
                [f"total = total * s + {x}"], ["x1 = total"], ["m = tally % 5"], [f"last = {x}"]
            ),
        )

    def appended(self) -> list[str]:
        """Or compacted in place, where the array is read too."""
        store = f"{self.pick('a', 'b', 'c')}[kept] = {self.value(1)}"
        also = self.pick([], [], [f"counts[kept] = ({self.integer(1)}) % 6"])
        guard = self.pick([], [], ["else:", "    tally += 1"])
        return [
            f"if {self.condition(1)} and kept < n:",
            *indented([store, *also, "kept += 1"]),
            *guard,
        ]

    def recurrence(self) -> list[str]:
        """With work after it."""
        step = self.pick(
            f"last += ({self.value(1)} - last) >> 2", f"last = max(last * s, {self.value(0)})"
        )
        use = self.pick(
            "last * last * s + last", f"{self.value(0)} / last", "fx.sqrt(abs(last)) * s"
        )
        return [step, f"{self.pick(*self.values[1:])} = {use}"]

    def element(self, array: str, elsewhere: float) -> str:
        i = "i"
        if self.chance.random() < elsewhere:
            i = self.pick(
                "i - 1", "n - 1 - i", "-1 - i", "i - n", "i // 2", "(i + 1) % n", "0", "i * k % n"
            )
        if self.stride and self.chance.random() < 0.9:
            i = self.strided(self.pick(*[self.stride] * 9, 2))
        if self.checks_indices and self.chance.random() < 0.1:
            i = self.pick("i + 1", "i + k", "i - n - k")
        small = self.pick(*self.inner * 3, "0", "1", "2", "-1", "k % 3")
        if array == "sheet":
            return f"sheet[{small}, {i}]"
        if array == "rows":
            return self.pick(f"rows[{i}, {self.pick(0, 1, 2)}]", f"rows[{i}][({small}) % 3]")
        return f"pairs[{i}, {self.pick(0, 1)}]" if array == "pairs" else f"{array}[{i}]"

    def strided(self, step: int) -> str:
        return f"{step} * i + {self.pick(*[*range(step)] * 4, -1, 'k % 2', '-(k % 4)')}"

    def place(self) -> str:
        array = self.pick("a", "b", "c", "rows", "pairs", "sheet")
        return self.element(array, 0.03 if array in self.written else 0.3)

    def table_index(self) -> str:
        return self.pick("picks[i]", "picks[i]", f"({self.integer(1)}) % 7", *self.inner)

    def value(self, depth: int) -> str:
        if depth <= 0 or self.chance.random() < 0.15:
            from_memory = [] if self.in_helper else [self.place(), self.place()]
            return self.pick(*self.values, f"K{self.chance.randrange(4)}", *from_memory)

        def x() -> str:
            return self.value(depth - 1)

        def tamed() -> str:  # mostly inside the domain
            return self.pick(x(), *[f"fx.clamp({x()}, ULP, ALMOST_ONE)"] * 4)

        def divisor() -> str:
            return self.pick(
                x(), *[f"max({x()}, ULP)"] * 3, f"min({x()}, -ULP)", "3", "-2", "(k + 1)"
            )

        makers: dict[str, tuple[float, Callable[[], str]]] = {
            "sum": (4, lambda: f"({x()} {self.pick('+', '-')} {x()})"),
            "product": (4, lambda: f"({x()} * {x()})"),
            "by an int": (1, lambda: f"({x()} {self.pick('*', '+', '-')} ({self.integer(1)}))"),
            "quotient": (2, lambda: f"({x()} {self.pick('/', '/', '//', '%')} {divisor()})"),
            "sign": (
                1,
                lambda: self.pick(
                    f"(-{x()})", f"abs({x()})", f"({x()} ** {self.pick(2, 2, 3, 4, 'min(k, 4)')})"
                ),
            ),
            "shift": (
                1,
                lambda: (
                    f"({x()} {self.pick('<<', '>>')} "
                    f"{self.pick('1', '3', 'k', f'({self.integer(1)}) % 70')})"
                ),
            ),
            "order": (1, lambda: self.pick(f"min({x()}, {x()})", f"max({x()}, {x()})")),
            "three": (1, lambda: f"fx.{self.pick('lerp', 'clamp')}({x()}, {x()}, {x()})"),
            "choice": (1, lambda: f"({x()} if {self.condition(depth - 1)} else {x()})"),
            "root": (1, lambda: f"fx.sqrt({tamed()})"),
            "function": (
                0.3,
                lambda: self.pick(
                    f"fx.{self.pick(*_ONE_ARGUMENT)}({x()})",
                    f"fx.{self.pick(*_RESTRICTED)}({tamed()})",
                ),
            ),
            "of two": (
                0.2,
                lambda: f"fx.{self.pick('atan2', 'hypot', 'hypot', 'pow')}({tamed()}, {x()})",
            ),
            "other format": (
                0.5,
                lambda: self.pick(f"Q(W({x()}) * W({x()}))", f"Q.mul(W({x()}), {x()})"),
            ),
            "raw": (
                0.3,
                lambda: self.pick(
                    f"Q.from_raw({x()}.raw >> 1)", f"Q.from_raw(({self.integer(1)}) % 9)"
                ),
            ),
            "vector": (
                0.5,
                lambda: (
                    f"{self.vector(depth - 1)}."
                    + self.pick(
                        "x", "length()", f"dot({self.vector(0)})", f"cross({self.vector(0)})"
                    )
                ),
            ),
            "helper": (1.0 * (self.calls < 3), lambda: self.call(depth)),
        }
        if not self.in_helper:
            makers["gather"] = 1, lambda: f"table[{self.table_index()}]"
            makers["edge"] = (
                0.5,
                lambda: f"({self.pick('a', 'b', 'c')}[i + 3] if i + 3 < n else {x()})",
            )
        return self.one_of(makers)

    def vector(self, depth: int) -> str:
        made = f"Vec2({self.value(depth)}, {self.value(0)})"
        found = made if self.in_helper else self.pick(made, "Vec2.at(pairs, i)")
        return self.pick(
            found, found, f"({found} * {self.value(0)} + {made})", f"{found}.normalized()"
        )

    def call(self, depth: int) -> str:
        arguments = f"{self.value(depth - 1)}, {self.value(0)}, s, {self.integer(0)}, k"
        outer = self.values, self.ints, self.inner, self.in_helper
        self.values, self.ints, self.inner, self.in_helper = ["s", "p", "q"], ["k", "m"], [], True
        self.calls += 1
        name = f"helper{self.calls}"
        body = [*self.block(self.chance.randint(1, 2), 1), f"return {self.value(1)}"]
        self.values, self.ints, self.inner, self.in_helper = outer
        self.helpers += ["@njit", f"def {name}(p, q, s, m, k):", *indented(body)]
        return f"{name}({arguments})"

    def integer(self, depth: int) -> str:
        if depth <= 0:
            from_memory = [] if self.in_helper else ["int64(counts[i])", "int64(picks[i])"]
            return self.pick(*self.ints, *self.inner, *from_memory, str(self.chance.randint(-3, 9)))
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        return self.pick(
            self.integer(0),
            f"({a} {self.pick('+', '-', '&', '|', '^')} {b})",
            f"({a} * {b} % 1000)",
            f"({a} {self.pick('//', '%')} "
            f"{self.pick('3', '-4', '8', f'(abs({b}) + 1)', f'({b} + 3)')})",
            f"({a} >> k)",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"(int({self.value(0)}) % 100)",
            f"({self.value(0)}.raw & 15)",
            f"int({self.condition(0)})",
        )

    def condition(self, depth: int) -> str:
        test = self.pick("<", "<=", ">", ">=", "<", ">", "==", "!=")
        if depth > 0 and self.chance.random() < 0.3:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick(f"({a} and {b})", f"({a} or {b})", f"(not {a})")
        return self.pick(
            f"({self.value(depth)} {test} {self.value(0)})",
            f"({self.value(depth)} {test} {self.pick('0', '0', 'k')})",
            f"({self.integer(min(depth, 1))} {test} {self.integer(0)})",
            "(k > 2)" if self.in_helper else "flags[i]",
        )

    def rare(self) -> str:
        return self.pick(f"{self.pick(*self.values[1:])} == K0", f"{self.ints[1]} == 37 + k")


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def shorter(source: str) -> Iterator[str]:
    """The program without one of its statements, for each of them."""
    lines = source.splitlines(keepends=True)
    depths = [len(line) - len(line.lstrip()) for line in lines]
    for n in reversed(range(len(lines))):
        end = next((m for m in range(n + 1, len(lines)) if depths[m] <= depths[n]), len(lines))
        if depths[n] and not lines[n].lstrip().startswith(("return", "j0", "j1", "j2")):
            yield "".join(lines[:n] + lines[end:])
