"""Writes a random function that draws on all of portable code, for the parameters of `writing.py`.

The oracle's ints are NumPy's, so they are given only what NumPy and Numba agree on.
"""

from collections.abc import Callable

from fuzz.programs.writing import PARAMETERS, Writer, indented

_EDGES = 2**63 - 1, -(2**63) + 1, 2**62 + 1, 2**53 + 1, 6364136223846793005, 2**32, -(2**31), 64, 65
_NARROW = "int8", "uint8", "int16", "uint16", "int32", "uint32"
_TESTS = "<", "<=", ">", ">=", "==", "!="

# Variables: values x, small ints m, any int64s w, and arrays of n values v, ints z and bools t.
_START = [
    "x0, x1, m = s, K1, k",
    "w0, w1 = int64(k), int64(n)",
    "v0, v1 = a, b.copy()",
    "z0, z1 = picks.astype(np.int64), counts.astype(np.int64)",
    "t0 = flags.astype(np.bool_)",
]
_STATE = "x0, x1, m, w0, w1, v0, v1, z0, z1, t0"
_PRELUDE = [
    "class Box(NamedTuple):",
    "    x: object",
    "    v: object",
    "    w: object",
    "class Kind(IntEnum):",
    "    LOW, HIGH = 1, 3",
    "STEPS = (3, -1, 4, 1, -5, 9, 2, -6, 5, 3)",
    "PAIRS = ((K0, 2), (K2, -3), (K3, 5))",
]


class PortableWriter(Writer):
    """With `has_edges`, ints overflow and shift too far, so `@njit` cannot be compared."""

    def __init__(self, seed: int, has_edges: bool, is_portable: bool) -> None:
        super().__init__(seed, False)
        self.has_edges, self.is_portable = has_edges, is_portable
        self.values, self.ints, self.in_helper = ["s", "x0", "x1"], ["k", "m"], True
        self.calls = 3  # so the helpers are all of this writer's kind

    def program(self) -> str:
        body = [*_START, "rng = Rng(k, n)", *self.block(self.chance.randint(3, 8), 2)]
        if not self.is_portable:
            body.append("m += len([k, n])")
        body.append("return x0, x1, m, w0, w1, rng.next_u32(), v0, v1, z0, z1, t0")
        main = [f"def program({PARAMETERS}):", *indented(body)]
        return "\n".join([*_PRELUDE, *self.helpers, *main, ""])

    def statement(self, depth: int) -> list[str]:
        pick, x, w, v, z = self.pick, *(name + self.pick("0", "1") for name in "xwvz")

        def nested(*first: str) -> list[str]:
            return indented([*first, *self.block(self.chance.randint(1, 2), depth - 1)])

        def branch() -> list[str]:
            return [f"if {self.test(1)}:", *nested(), *pick([], ["else:", *nested()])]

        def loop() -> list[str]:
            j = f"j{len(self.inner)}"
            header, *first = pick(
                [f"for {j} in range({pick('3', 'k', '1, k, 2', 'k, 0, -2')}):"],
                [f"for {j}, ({x}, m) in enumerate(PAIRS):"],
                [f"{j} = 0", f"{j} += 1"],
            )
            start = [header] if header.startswith("for") else [header, f"while {j} < k % 4:"]
            self.inner.append(j)
            jump = [f"if {self.test(0)}:", f"    {pick('break', 'continue')}"]
            lines = nested(*first, *pick([], jump))
            self.inner.pop()
            return start + lines

        simple: dict[str, tuple[float, Callable[[], str]]] = {
            "value": (2, lambda: f"{x} {pick('=', '+=')} {self.scalar(2)}"),
            "small": (1, lambda: f"m = int({self.wide(2)} % 100)"),
            "wide": (3, lambda: f"{w} {pick('=', '^=')} {self.wide(3)}"),
            "values": (3, lambda: f"{v} = {self.line(2)}"),
            "ints": (3, lambda: f"{z} = {self.int_line(2)}"),
            "bools": (1, lambda: f"t0 = {self.bool_line(2)}"),
            "swap": (1, lambda: pick("v0, v1 = v1, v0", "z0, z1 = z1, z0")),
            "write": (3, lambda: self.write(v, z)),
            "box": (1, lambda: f"{x}, {v}, {w} = Box({self.scalar(1)}, {self.line(1)}, w0)"),
            "assert": (0.2, lambda: f"assert {self.wide(1)} != 37, 'as written'"),
        }
        return self.one_of(
            {
                "simple": (8, lambda: [self.one_of(simple)]),
                "branch": (2 * (depth > 0), branch),
                "loop": (2 * (depth > 0), loop),
                "over arrays": (3, lambda: self.over_arrays(x, w, v, z)),
                "call": (1.5 * (depth > 0 and self.calls < 6), lambda: self.helper(depth)),
            }
        )

    def helper(self, depth: int) -> list[str]:
        self.calls += 1
        name, inner, self.inner = f"helper{self.calls}", self.inner, []
        body = self.block(self.chance.randint(1, 3), depth - 1)
        if self.chance.random() < 0.5:
            body = [f"if {self.test(0)}:", f"    return {_STATE}", *body]
        self.inner, call = inner, f"{name}({PARAMETERS}, rng, {_STATE})"
        self.helpers += ["@helper", f"def {call}:", *indented([*body, f"return {_STATE}"])]
        return [f"{_STATE} = {call}"]

    def over_arrays(self, x: str, w: str, v: str, z: str) -> list[str]:
        pick, wide = self.pick, self.wide
        far = f"range({pick('-2**62, 2**62, 2**55', '2**63 - 9, -2**63 + 9, -2**57')})"
        header, *body = pick(
            ["i in range(n)", f"{w} = {z}[i]", f"{z}[i] = {wide(3)}"],
            ["i in range(n)", f"{w} = int64(i)", f"t0[i] = {self.test(2)}"],
            ["i in range(n)", f"{x} = {v}[i]", f"c[i] = {self.scalar(1)}"],
            ["i in range(n)", f"rows[i] {pick('=', '+=', '*=')} table[k % 3 : k % 3 + 3]"],
            [f"{x} in {self.some()}", f"m += int({self.test(1)})"],
            [f"i in np.flatnonzero({self.bool_line(1)})", f"{v}[i] = {self.scalar(1)}"],
            [f"{x}, {w} in zip({self.some()}, {self.int_line(1)})", f"m ^= int({wide(1)} & 7)"],
            [f"i in {far if self.has_edges else 'range(9, -k, -2)'}", f"{w} ^= (i + {w} % 7) >> k"],
        )
        return [f"for {header}:", *indented(body)]

    def write(self, v: str, z: str) -> str:
        pick = self.pick
        return pick(
            f"{v}[:] {pick('=', '+=', '*=')} {self.line(1)}",
            f"{v}[{self.bool_line(1)}] = {self.scalar(1)}",
            f"{v}[{self.order()}] = {self.line(1)}.copy()",
            f"{v}[k::2].fill({self.scalar(1)})",
            f"{pick(v, z, v + '[::-2]', z + '[k:]')}.sort()",
            f"{z}[{self.bool_line(0)}] = {self.wide(1)}",
            f"{z}[k:-k] {pick('=', '^=')} {self.wide(1)}",
            f"{z}[::-1] = {self.int_line(1)}",
            f"sheet[k % 4] = {self.line(1)}",
            f"pairs[:] = {pick('rows @ table[:6].copy().reshape(3, 2)', 'pairs[::-1] * x0')}",
        )

    def line(self, depth: int) -> str:
        """Of n values."""
        if depth <= 0:
            return self.pick("v0", "v1", "v0", "v1", "c", "rows[:, 2]", "sheet.T[:, k % 4]")
        a, b, pick = self.line(depth - 1), self.line(0), self.pick
        return pick(
            f"({a} {pick(*'+-*')} {pick(b, self.scalar(0))})",
            f"{a}{pick('[::-1]', '.copy()', '.cumsum()', f'[{self.order()}]')}",
            f"np.sort({a})",
            f"np.where({self.bool_line(depth - 1)}, {a}, {pick(b, 's')})",
            f"np.concatenate(({a}[k:], {b}[:k]))",
            f"({a} if {self.test(0)} else {b})",
            f"Q.{pick('zeros', 'empty')}(n)",
            f"table[{self.int_line(depth - 1)} % 7]",
            pick("(rows @ table[:3])", "(table[:4] @ sheet)", "rows.sum(1)", "sheet.max(0)"),
            f"Box(s, {a}, w1).v",
        )

    def some(self) -> str:
        """Values, of any number."""
        a = self.line(self.pick(0, 1))
        cut = self.pick("k:", ":m", "m:k:-1", "::k + 1", "-m::3", self.bool_line(0))
        return self.pick(a, f"{a}[{cut}]", f"np.concatenate(({a}[{cut}], table))")

    def order(self) -> str:
        ints = f"np.argsort({self.int_line(0)}, kind='mergesort')"
        return self.pick(ints, f"{self.line(0)}.argsort()")

    def int_line(self, depth: int) -> str:
        if depth <= 0:
            return self.pick("z0", "z1")
        a, b, pick = self.int_line(depth - 1), self.pick("z0", "z1", self.wide(0)), self.pick
        side = pick("", ", side='right'")
        return pick(
            f"({a} {pick(*'&|^')} {b})",
            f"({a} {pick(*'+-*')} {b})" if self.has_edges else f"({a} % 99 * ({b} & 63))",
            f"({a} {pick('//', '%')} ({b} << 2 | 2))",
            f"({a} {pick('<<', '>>')} {b})" if self.has_edges else f"({a} >> k)",
            f"{a}.astype(np.{pick(*_NARROW)}){pick('', '.cumsum()')}.astype(np.int64)",
            pick(f"np.sort({a})", f"{a}[::-1]", f"{a}[{self.order()}]", self.order()),
            pick("np.arange(n)", "np.arange(2 * n, 0, -2)", f"np.full(n, {self.wide(0)})"),
            f"np.{pick('zeros', 'ones')}(n, np.int64)",
            f"np.where({self.bool_line(depth - 1)}, {a}, {b})",
            f"np.concatenate(({a}[k:], z1[:k]))",
            f"np.searchsorted(np.sort({self.line(0)}), {self.line(depth - 1)}{side})",
            f"{self.line(depth - 1)}.astype(np.int64)",
        )

    def bool_line(self, depth: int) -> str:
        pick = self.pick
        if depth <= 0:
            return pick("t0", "t0", "(z0 > k)", "(v1 < s)")
        return pick(
            f"({self.line(depth - 1)} {pick(*_TESTS)} {pick(self.line(0), 'x0')})",
            f"({self.int_line(depth - 1)} {pick(*_TESTS)} {pick('z1', self.wide(0))})",
            f"({self.bool_line(depth - 1)} {pick(*'&|^')} {self.bool_line(0)})",
            f"(~{self.bool_line(depth - 1)})",
        )

    def scalar(self, depth: int) -> str:
        if depth <= 0:
            return self.value(0)
        extreme = f"np.concatenate(({self.some()}, table[:1])).{self.pick('min', 'max')}()"
        return self.pick(
            self.value(depth),
            self.value(depth),
            self.pick(f"{self.some()}.sum()", extreme, f"({self.line(0)} @ {self.line(1)})"),
            f"table[{self.wide(1)} % 14 - 7]",
            f"PAIRS[{self.wide(0)} % 3][0]",
            "rng.uniform(K0, K1)"
            if self.chance.random() < 0.1
            else "rng.uniform(Q(0), ALMOST_ONE)",
        )

    def wide(self, depth: int) -> str:
        pick = self.pick
        if depth <= 0:
            edge = f"int64({pick(*_EDGES)})" if self.has_edges else "int64(m)"
            return pick("w0", "w1", "w0", "w1", edge, f"int64({self.integer(0)})")
        a, b = self.wide(depth - 1), self.wide(pick(0, depth - 1))
        edges = [
            f"({a} {pick(*'+-*')} {b})",
            f"({a} {pick('<<', '>>')} {pick(b, f'({b} % 70)')})",
            f"int64(np.uint64({a}) >> np.uint64({b} % 70))",
            f"({a} ** ({b} & 7))",
            f"{pick('-', 'abs', '~')}({a})",
        ]
        reduced = pick(
            f"np.concatenate(({self.int_line(1)}, np.arange(1))).{pick('min', 'max', 'argmax')}()",
            f"{self.int_line(1)}.astype(np.{pick(*_NARROW)}).sum()",
            f"np.concatenate((table, {self.some()})).arg{pick('min', 'max')}()",
            f"{self.bool_line(1)}.sum()",
            f"len({self.some()})",
            f"np.sort(table).searchsorted({self.value(0)})",
        )
        makers: dict[str, tuple[float, Callable[[], str]]] = {
            "edge": (6 * self.has_edges, lambda: pick(*edges)),
            "bits": (2, lambda: f"({a} {pick(*'&|^')} {b})"),
            "divided": (2, lambda: pick("({} // {})", "({} % {})", "divmod({}, {})[1]").format(
                a, f"(({b} >> 3) * 4 + 2)"
            )),
            "extreme": (1, lambda: f"{pick('min', 'max')}({a}, {b})"),
            "cast": (1, lambda: f"int64(np.{pick(*_NARROW)}({a}))"),
            "test": (2, lambda: f"int64({self.test(depth - 1)})"),
            "constant": (1, lambda: pick(f"int64(STEPS[{a} % 10])", "int64(Kind.HIGH.value)")),
            "reduced": (1, lambda: f"int64({reduced})"),
            "drawn": (0.5, lambda: f"int64(rng.below({a} % {pick(7, 2**32, 2**62)} + 1))"),
        }  # fmt: skip
        return self.one_of(makers)

    def test(self, depth: int) -> str:
        pick, a, b = self.pick, self.wide(depth), self.wide(0)
        unsigned = f"np.uint64({a})" if self.has_edges else a
        return pick(
            self.condition(min(depth, 1)),
            f"({a} {pick(*_TESTS)} {b})",
            f"({unsigned} {pick(*_TESTS)} {b})",
            f"({unsigned} in (2**62 + 1, 7, 2**53))",
            f"{self.bool_line(0)}.{pick('any', 'all')}()",
        )
