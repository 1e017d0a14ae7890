"""Writes a random statement on whole arrays, for the parameters of `writing.py`."""

import random

# For each shape: views that have it, and views that broadcast to it.
_SHAPES = [
    (["a", "b", "c", "a[::-1]", "rows[:, 1]", "sheet[k % 4]"], ["table[:1]"]),
    (["a[1:]", "a[:-1]", "b[1:]", "c[:-1]", "pairs[1:, 0]", "sheet[2, :-1]"], ["table[k:k + 1]"]),
    (["sheet", "sheet[::-1]", "sheet[:, ::-1]"], ["a", "sheet[1]", "table[:4, None]"]),
    (["pairs", "rows[:, 1:]", "rows[:, :2]", "sheet[:2].T"], ["table[:2]", "b[:, None]"]),
]


def whole_statement(chance: random.Random) -> str:
    pick = chance.choice
    views, smaller = pick(_SHAPES)

    def array(depth: int) -> str:
        if depth == 0:
            return pick(views if chance.random() < 0.98 else ["table"])
        x, y = array(pick([0, depth - 1])), pick([array(depth - 1), pick(smaller), "s", "K1"])
        return pick(
            [
                *[f"({x} {pick('+-*')} {y})", f"({y} {pick('+-*')} {x})"] * 3,
                f"({x} {pick(['/', '//', '%'])} {pick([y, '3', '(k + 1)'])})",
                f"({x} {pick(['>> k', '<< 1', '* k', '+ 1'])})",
                f"{pick(['-', 'abs', 'fx.floor', 'fx.sqrt', 'fx.sin'])}({x})",
                f"fx.{pick(['lerp', 'clamp'])}({x}, {y}, s)",
                f"Q.mul(W({x}), {y})",
            ]
        )

    source = array(chance.randint(1, 3))
    if chance.random() < 0.15:
        return f"total = Q.dot({pick(views)}.ravel(), {source}.ravel())"
    return f"{pick(views)}[{pick([':', '...'])}] {pick(['=', '=', '+=', '-=', '*='])} {source}"
