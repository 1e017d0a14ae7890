"""Writes a random loop of one of the shapes that have a method of their own on lanes."""

from fuzz.programs.writing import PARAMETERS, Writer, indented

_START = [
    "x0 = x1 = x2 = total = low = high = best = last = own = s",
    "i = m = where = tally = kept = 0",
    "found = False",
]
_RESULTS = "total, low, high, best, where, last, tally, found, kept"


class UntidyWriter(Writer):
    """It mostly reads the arrays that it does not write, so that few programs are tangled."""

    def program(self) -> str:
        self.written = self.chance.sample(["a", "b", "c"], self.pick(1, 1, 2))
        self.read = [x for x in "abc" if x not in self.written]
        self.values += "x0", "x1"
        self.ints += "i", "i"
        shape = self.pick(
            self.contacts,
            self.compaction,
            self.branch,
            self.window,
            self.stencil,
            self.sums,
            self.sweep,
            *[self.nest] * 3,
        )
        first = self.pick([], [], [], ["kept = k - 1"])
        lines = [*_START, *first, *shape(), f"return {_RESULTS}"]
        return "\n".join([*self.helpers, f"def program({PARAMETERS}):", *indented(lines), ""])

    def place(self) -> str:
        return self.element(self.pick(*self.read * 9, "rows", "pairs", *self.written), 0.05)

    def source(self) -> str:
        return self.pick(*self.read * 12, *self.written)

    def anywhere(self, near: str) -> str:
        """An index that the data decide. Some repeat, and some count from the end."""
        hop = self.pick(0, 1, 1, 5, 37, 37, 101)
        index = f"({near} * {hop} + int64({self.pick('picks', 'counts')}[{near}])) % n"
        return self.pick(
            index,
            index,
            f"{index} - n * ({near} & 1)",
            *[f"{index} + k // 5"] * self.checks_indices,
        )

    def costly(self) -> str:
        x, y = self.pick("x0", "x1"), self.value(1)
        size = self.pick(f"abs({x})", f"max({x}, ULP)", f"max({x}, ULP)", x)
        return self.pick(
            f"fx.sqrt({size}) * {y}",
            f"{y} / {size} * x0",
            f"x1 * {y} / max(fx.hypot(x0, x1), ULP)",
            f"fx.{self.pick('sin', 'atan', 'exp2')}({x}) * {y}",
        )

    def test(self) -> str:
        return self.pick(self.condition(1), "x0 < x1", "x1 > s", "flags[i]", "x1 > 0 and x0 < s")

    def error(self) -> list[str]:
        rare = self.pick("x1 == K0", "x0 == K0", "i == 37 + k")
        how = self.pick(*["raise ValueError('as written')"] * 3, "break")
        return self.pick([], [], [], [f"if {rare}:", f"    {how}"])

    def operands(self) -> list[str]:
        return [f"x0 = {self.source()}[i]", f"x1 = {self.place()}"]

    def contacts(self) -> list[str]:
        array = self.pick(*self.written, "pairs", "rows")
        columns = {"pairs": [", 0", ", 1", ", -1"], "rows": [", 0", ", 1", ", 2"]}.get(array, [""])
        columns = self.pick(columns, columns[:2])

        def at() -> str:
            return f"{array}[{self.pick('u', 'w')}{self.pick(*columns)}]"

        ends = self.pick(self.anywhere("i"), self.anywhere("i"), "i"), self.anywhere("i")
        body = [f"u, w = {', '.join(ends)}", f"x0 = {at()} - {at()}", f"x1 = {at()}"]
        body += *self.error(), f"x2 = {self.costly()}"
        effects = [f"{at()} {self.pick('+=', '-=', '=')} x2" for _ in range(self.pick(1, 2, 4))]
        effects += self.pick([], [], self.carried(), [f"sheet[0, i] = {self.value(1)}"])
        body += self.pick(effects, [f"if {self.test()}:", *indented(effects)])
        return ["for i in range(n):", *indented(body)]

    def appends(self, index: str) -> list[str]:
        count, target = self.pick("kept", "kept", "kept", "slot"), self.pick(*self.written)
        lines = [f"{target}[{count}] = {self.pick(f'{target}[{index}]', 'x1', self.costly())}"]
        lines += self.pick([], [f"{self.pick('picks', 'counts')}[{count}] = {index} % 6"])
        lines += self.pick([], [], [], [f"flags[{count}] = x0 < x1"], [f"pairs[{count}, 1] = x0"])
        row = f"pairs[{count}, 0], pairs[{count}, 1] = pairs[{index}, 1], x0"
        wider = [
            f"rows[{count}, {n}] = rows[{index}, {n}] {self.pick('+', '-')} x1" for n in (2, 0, 1)
        ]
        lines += self.pick([], [], [row], wider, [f"pairs[{count}] = Vec2(x0, x1)"])
        return ["slot = kept", "kept += 1", *lines] if count == "slot" else [*lines, "kept += 1"]

    def compaction(self) -> list[str]:
        own = self.pick([], [f"{self.written[0]}[i] {self.pick('-=', '*=')} x1"])
        room = self.pick(
            "kept < n", "kept < n", "n // 2 > kept", "kept <= n - 1", "kept != n // 3 and kept < n"
        )
        room = self.pick(room, "True") if self.checks_indices else room
        body = [*self.operands(), *own, *self.error(), f"if {self.test()} and {room}:"]
        body += indented([*self.appends("i"), *self.pick([], [], self.carried())])
        body += self.pick([], [], [], self.carried(), [f"last = {self.written[0]}[i]"])
        return [f"for i in range({self.pick('n', 'n', 'k, n')}):", *indented(body)]

    def branch(self) -> list[str]:
        target = self.pick(*self.written)
        work = [f"x1 = {self.costly()}", *self.error(), *self.block(self.pick(0, 0, 1), 1)]
        work += self.pick(
            [f"{target}[i] = {self.costly()}"],
            [f"{target}[{self.anywhere('i')}] += x1"],
            [f"total += {self.costly()}"],
            [f"if {self.test()}:", f"    x0 = {self.costly()}"],
        )
        lines = [f"if {self.test()}:", *indented(work)]
        lines += self.pick([], [], ["else:", f"    x0 = {self.costly()}"])
        inner = [
            f"for j in range({self.pick('k + 4', 'counts[i]')}):",
            "    x1 = x1 - table[j % 7]",
        ]
        until = ["j = 0", f"while j < counts[i] * 3 and {self.test()}:", "    j += 1", inner[1]]
        lines = self.pick(lines, lines, [*inner, *indented(lines)], [*until, *indented(lines)])
        ending = self.pick([], [f"sheet[1, i] = {self.pick('x0', 'x1')}"], self.recurrence())
        return ["for i in range(n):", *indented([*self.operands(), *lines, *ending])]

    def linear(self, terms: list[str]) -> str:
        """A sum of them, whose checks can be cleared by their sizes."""
        forms = "{}", "{}", "{} * 3", "{} * s", "{} * K1", "abs({})", "-{}", "max({}, s)", "{} / 4"
        parts = [self.pick(*forms, "{0} * {0}", "{} * x0", "({} << 2)").format(x) for x in terms]
        return " ".join(y for x in parts for y in (self.pick("+", "-"), x))[2:]

    def stencil(self) -> list[str]:
        """Its indices wrap round, are clamped, or are tested."""
        nears = "i", "i - 1", "i - k", "(i + 1) % n", "(i - k) % n", "-i", "-1 - i", "n - 1 - i"
        nears += "max(i - 2, 0)", "min(i + k, n - 1)", *["i + 1"] * self.checks_indices  # type: ignore[assignment]
        terms = [f"{self.source()}[{self.pick(*nears)}]" for _ in range(self.pick(1, 2, 5))]
        body = [*self.operands(), f"x1 = {self.linear(terms)}", *self.error()]
        source = self.source()
        body += self.pick(
            [],
            ["if i + 3 < n:", f"    x1 += {source}[i + 3]"],
            ["for j in range(max(i - k, 0), min(i + 4, n)):", f"    x1 += {source}[j] * s"],
            [
                "for j in range(k + 4):",
                "    if i >= j:",
                f"        x1 -= {source}[i - j] * table[j % 7]",
            ],
            ["for j in range(rows.shape[1]):", "    rows[i, j] += x1"],
        )
        target = f"{self.written[0]}[{self.pick(*nears[:1] * 9, *nears)}]"
        return [
            f"for i in range({self.pick('6', '5 * (n < 5)')}, n):",
            *indented([*body, f"{target} {self.pick('=', '+=')} x1"]),
        ]

    def sums(self) -> list[str]:
        total = self.pick("total", "total", "table[2]")
        lines = [f"{total} {self.pick('+=', '-=')} {self.linear(['x0', 'x1'][: self.pick(1, 2)])}"]
        lines = self.pick(
            lines, [*lines, f"{total} -= x0"], [f"if {self.test()}:", *indented(lines)]
        )
        lines = self.pick(
            lines, lines, [f"for j in range({self.pick('k', 'counts[i]')}):", *indented(lines)]
        )
        lines += self.pick(
            [], [], [f"{self.written[0]}[i] {self.pick('=', '+=')} x1"], self.carried()
        )
        return ["for i in range(n):", *indented([*self.operands(), *self.error(), *lines])]

    def sweep(self) -> list[str]:
        """Each lane updates its own column in place, round after round."""
        row = self.pick("j", "j", "3 - j", *["j + picks[i] // 7"] * self.checks_indices)
        at = f"sheet[{row}, i]"
        inner = [
            f"x1 = {self.linear(['x1', at])}",
            *self.error(),
            f"{at} = {self.pick('x1', self.costly())}",
        ]
        loop = [f"for j in range({self.pick('min(k, 4)', 'counts[i] % 5')}):", *indented(inner)]
        return [
            "for i in range(n):",
            *indented([*self.operands(), *loop, *self.pick([], ["c[i] += x1"])]),
        ]

    def window(self) -> list[str]:
        hop, width = self.pick(1, 1, 2), self.pick("7", "k + 2", "k")
        first = f"{hop} * i{self.pick('', '', ' + k', ' - 2')}"
        window = f"{self.source()}[{first} : {first} + {width}]"
        result = self.pick(
            f"Q.dot({window}, table[:{width}])", f"{window}.sum()", f"Q.dot({window}, {window})"
        )
        count = self.pick(f"(n - 12) // {hop}", f"(n - 12) // {hop}", "n")
        body = [*self.operands(), *self.error(), f"{self.written[0]}[i] = {result}"]
        return [f"for i in range({count}):", *indented(body)]

    def nest(self) -> list[str]:
        """As over the cells of a grid."""
        target, has_own = self.pick(*self.written), self.chance.random() < 0.6
        other = self.pick("j", self.anywhere("j"))
        reads = [f"u = {other}", f"x1 = {self.source()}[u] - x0", *self.error()]
        effects = (
            self.pick(
                [f"own {self.pick('+=', '-=')} {self.costly()}"],
                [f"own = max(own * s, {self.costly()})"],
                [f"x2 = {self.costly()}", "if x2 < own:", "    own, m = x2, j"],
            )
            * has_own
        )
        for _ in range(self.pick(0, 0, 1) if has_own else self.pick(1, 2)):
            effects += self.pick(
                [f"{target}[{self.pick('u', 'i')}] += {self.costly()}"],
                [f"total += {self.costly()}", "tally += 1"],
                [f"last = last * s + {self.costly()}"],
                ["if kept < n:", *indented(self.appends("j"))],
                [f"x1 = {target}[u] - {target}[i]", f"{target}[u] -= {self.costly()}"],
            )
        test = self.pick("u > i", self.test(), f"u != i and {self.test()}", "True")
        length = f"int64(counts[(i + r) % n]) * {self.pick(1, 1, 4, 9)}"
        length = self.pick(length, length, "k + 4", "37")
        loop = ["first = (i * 3 + r) % n", f"for j in range(first, min(first + {length}, n)):"]
        loop += indented([*reads, f"if {test}:", *indented(effects)])
        loop = self.pick(
            ["r = 0", *loop],
            ["r = k", f"if {self.pick('flags[i]', 'x0 < s')}:", *indented(loop)],
            ["for r in (2, 0, 5):", *indented(loop)],
            [f"for r in range({self.pick('3', 'k', 'counts[i] % 3')}):", *indented(loop)],
        )
        ending = self.pick(
            ["sheet[0, i] += own"],
            ["sheet[2, i] = x0 / own", "where += m"],
            ["low = min(low, own)"],
            [f"{self.read[0]}[i] -= own"],
        )
        if has_own and self.chance.random() < 0.3:  # an element that only this iteration touches
            return [
                "for i in range(n):",
                *indented([f"x0 = x1 = own = {target}[i]", *loop, f"{target}[i] = own"]),
            ]
        start = [f"x0 = x1 = {self.source()}[i]", *["own, m = x0, 0"] * has_own]
        return ["for i in range(n):", *indented([*start, *loop, *ending * has_own])]
