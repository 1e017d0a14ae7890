"""Writes a small kernel of the kinds that people prove: filters, clamps, counters and guards."""

import random

from fuzz.programs.writing import indented

PARAMETERS = "x, k, a, s, c"  # a value, an int and an array are drawn; `s` and `c` are its state


class BoundedWriter:
    def __init__(self, seed: int) -> None:
        self.chance, self.indices = random.Random(seed), list[str]()

    def pick(self, *choices: str) -> str:
        return self.chance.choice(choices)

    def program(self) -> str:
        body = ["u, v, m, b = x, s[0], k, a", *self.block(2)]
        body += self.chance.sample(["s[0], s[1] = u, s[0]", "s[2] = v", "c[0] = m"], 2)
        return "\n".join([f"def program({PARAMETERS}):", *indented(body), ""])

    def block(self, depth: int) -> list[str]:
        return [y for _ in range(self.chance.randint(1, 3)) for y in self.statement(depth)]

    def statement(self, depth: int) -> list[str]:
        pick, own, kind = self.pick, self.pick("u", "v"), self.chance.randrange(5 + 4 * (depth > 0))
        if kind < 2 and self.chance.random() < 0.25:  # a line that has only what its test lets by
            tested, sign = pick("x", "u", "v"), pick("<", "<=", ">", ">=", "==", "!=", "!=")
            return [f"if {tested} {sign} {pick('K0', 'K1', '0')}:", f"    {own} = {tested} * F0"]
        if kind < 2:
            return [f"{pick(own, own, self.place())} {pick('=', '=', '+=')} {self.value(2)}"]
        if kind == 2:
            return [f"u, v = {self.small()} * {self.value(0)} + F0 * u - F1 * v, {pick('u', 'v')}"]
        if kind == 3:
            return [f"m = {self.integer(1)}"]
        if kind == 4:
            whole = pick("b * F1", "b[::-1]", "b + a * F0", "np.where(b > u, b, v)", "np.sort(b)")
            return [pick(f"b = {whole}", f"a[:] = {whole}", f"assert {self.test()} or m != 1")]
        if kind < 7:
            other = ["else:", *indented(self.block(depth - 1))] * self.chance.randrange(2)
            return [f"if {self.test()}:", *indented(self.block(depth - 1)), *other]
        self.indices.append(i := f"i{len(self.indices)}")
        body = self.block(depth - 1)
        body += [f"if {self.test()}:", "    break"] * (self.chance.random() < 0.2)
        self.indices.pop()
        if self.chance.random() < 0.2:
            return [f"{i} = -1", f"while {i} < k:", *indented([f"{i} += 1", *body])]
        rounds = pick("len(a)", "len(a)", "1, len(a)", "k", "len(a) - 1, 0, -2", "len(a) // 2")
        return [f"for {i} in range({rounds}):", *indented(body)]

    def small(self) -> str:
        return self.pick("F0", "F1", "F2")

    def place(self) -> str:
        i = self.pick(*self.indices, *self.indices, "0", "m % len(a)", "m")
        near = self.pick(i, i, i, f"{i} - 1", f"{i} // 2", f"{i} * 2 % len(a)")
        return self.pick(
            f"a[{near}]", f"a[{i}]", f"b[{i}]", f"s[{self.chance.randrange(3)}]", f"s[{i} % 3]"
        )

    def value(self, depth: int) -> str:
        pick = self.pick
        if depth == 0:
            return pick("x", "u", "v", "u", "v", "K0", self.place(), self.place())
        a, b, c = (self.value(self.chance.randrange(depth)) for _ in range(3))
        one = pick("sin", "cos", "tan", "sqrt", "exp", "log10", "atan", "acos", "floor", "round")
        by_int = ("/ 3", "/ -2", "* m", ">> 1", "<< 1", ">> k", "** 2", "** 3", "% K1", "+ m")
        return pick(
            *[f"({a} {pick('+', '-')} {b})", f"({a} * {self.small()})"] * 3,
            *[f"({a} {pick('*', '*', '/', '%', '//')} {b})", f"fx.clamp({a}, K0, K1)"] * 2,
            f"({a} {pick(*by_int)})",
            f"{pick('min', 'max', 'fx.hypot', 'fx.atan2', 'fx.pow', 'Q.mul')}({a}, {b})",
            f"fx.Vec2({a}, {b}).{pick('normalized().x', 'length()', f'dot(fx.Vec2({c}, F0))')}",
            pick(f"abs({a})", f"-{a}", f"Q(W({a}) * W({b}))", "Q(m)", f"fx.lerp({a}, {b}, {c})"),
            pick("b.sum()", "a.max()", "b.mean()", "Q.dot(a, b)", "a[: k + 1].sum()"),
            f"fx.{one}({a})",
            pick(
                f"Q.cis({a}).{pick('real', 'imag')}",
                f"(fx.Complex({a}, {b}) {pick('*', '/')} fx.Complex({c}, F0)).imag",
                f"Q.rfft(b[:4], '{pick('forward', 'backward')}')[1, {pick('0', '1')}]",
                "Q.ifft(np.concatenate((a, b))[:8].reshape(-1, 2))[1, 0]",
                "Q.solve(np.diag(s[:2]), a[:2])[0]",
            ),
            f"({a} if {self.test()} else {b})",
        )

    def integer(self, depth: int) -> str:
        own = self.pick("m", "m", "k", "c[0]", *self.indices)
        if depth == 0:
            return self.pick(own, own, "1", "3")
        more = (
            f"int({self.value(0)})",
            f"({self.value(0)}).raw // 4",
            "a.argmax()",
            "(0 if m == 5 else m + 1)",
        )
        operator = self.pick("+", "+", "-", "*", "%", "//", "&", "|", "^")
        return self.pick(
            *[f"({own} {operator} {self.integer(0)})"] * 4, f"min({own} + 1, 4)", *more
        )

    def test(self) -> str:
        sign = self.pick("<", "<=", ">", ">=", "==", "!=")
        return self.pick(
            f"{self.value(0)} {sign} {self.value(0)}",
            f"{self.pick('abs', '', '-')}({self.value(0)}) {sign} {self.pick('K0', 'K1', '0')}",
            f"{self.integer(0)} {sign} {self.integer(0)}",
            f"(K0 < {self.value(0)} <= K1 {self.pick('and', 'or')} m {sign} 2)",
            f"(({self.value(0)} > K0) {self.pick('&', '|', '!=')} (m {sign} 1))",
        )


class BlockWriter(BoundedWriter):
    """A filter on a block of `k` samples. It may disturb its state before the loop, or after."""

    FIRST = "u, v, m, b = s[0], s[1], c[0], a"

    def program(self) -> str:
        def at_times() -> list[str]:
            return self.statement(1) if self.chance.random() < 0.3 else []

        before, self.indices = at_times(), ["i"]
        step = self.pick(
            "u, v = F2 * a[i % len(a)] + F0 * u - F1 * v, u",
            "u, v = u + (x - u) * F1, fx.clamp(v + u, K0, K1)",
            "u, v, m = F1 * u + F2 * v + x, F1 * v - F2 * u, (m + 1) % 5",
        )
        loop = ["for i in range(k):", *indented([step, *at_times()])]
        self.indices = []
        kept = self.pick(*["u, v"] * 5, "v, u", "u, -v", "u, s[1]", "u, x")
        body = [self.FIRST, *before, *loop, *at_times(), f"s[0], s[1], c[0] = {kept}, m"]
        return "\n".join([f"def program({PARAMETERS}):", *indented(body), ""])
