"""A function's blocks as `for`, `while` and `if`.

A block follows the one that dominates it: inside a branch if one edge leads to it, and else after
the branch or the loop. A jump past such a block sets a flag, as the `else` of a loop needs. Only
one out of two loops, or out of very deep branches, is a `goto`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from fxjit._backends.c.expressions import DECLARATION, WORD
from fxjit._ir.function import Edge, Function
from fxjit._ir.graph import Graph

_DEEPEST = 40  # braces. Compilers stop at 127 or so
_MOST_SKIPPED = 2
_JUMPS = "return ", "break;", "continue;", "goto "


@dataclass
class Braces:
    head: str
    body: "Code"
    otherwise: "Code" = field(default_factory=list)
    opposite: str = ""  # of the test of an `if`
    tail: str = ""


Code: TypeAlias = list[str | Braces]


class Blocks(Protocol):
    """What is in them."""

    def statements(self, position: int) -> Code: ...

    def condition(self, position: int, holds: bool) -> str: ...

    def moves(self, edge: Edge) -> Code: ...

    def returned(self, edge: Edge | None) -> Code:
        """With an edge, the whole of the block that it leads to."""

    def counter(self, position: int) -> tuple[str, str] | None:
        """How the index of a loop begins and advances."""

    def new_name(self, wish: str) -> str: ...


@dataclass(eq=False)
class _Loop:
    header: int
    breaks: int = 0
    has_continues: bool = False


# What comes next, from the nearest on: blocks, ends of loops' bodies, and None for other code.
After: TypeAlias = tuple[int | _Loop | None, ...]


class Structure:
    """The block that is `copied` returns, and is written at each edge to it."""

    def __init__(self, function: Function, blocks: Blocks, copied: int | None) -> None:
        self.function, self.blocks, self.copied = function, blocks, copied
        self.graph = graph = Graph(function.blocks)
        self.flags: dict[int, str] = {}  # of the blocks that are skipped
        self.labels: dict[int | _Loop, str] = {}
        parents = {n: x for n, x in enumerate(graph.dominator) if n and n != copied}
        for header, inside in graph.loops.items():
            exits = [n for n, x in parents.items() if x in inside and n not in inside]
            goes_on = [n for n in exits if self._is_join(n) or not function.blocks[n].is_rare]
            if goes_on and all(parents[n] != header for n in exits):
                parents[goes_on[-1]] = header
        self.followers: dict[int, list[int]] = defaultdict(list)
        for n, parent in parents.items():
            if self._is_join(n) or n not in graph.loops.get(parent, {n}):
                self.followers[parent].append(n)
        self.is_follower = {x for own in self.followers.values() for x in own}

    def _is_join(self, position: int) -> bool:
        return sum(x < position for x in self.graph.predecessors[position]) > 1

    def region(self, position: int, after: After = (), depth: int = 0) -> Code:
        """A block, and all that it dominates."""
        followers, inside = self.followers[position], self.graph.loops.get(position)
        if inside is None:
            code = self.blocks.statements(position)
            ending = self._ending(position, (*followers, *after), depth)
            return code + self._followed(ending, followers, after, depth)
        outer = [x for x in followers if x not in inside]
        loop = self._loop(position, [x for x in followers if x in inside], (*outer, *after), depth)
        return self._followed(loop, outer, after, depth)

    def _followed(self, code: Code, followers: Sequence[int], after: After, depth: int) -> Code:
        for n, position in enumerate(followers):
            flag = self.flags.get(position)
            own = self.region(position, (*followers[n + 1 :], *after), depth + bool(flag))
            own = [f"{self.labels[position]}:;", *own] if position in self.labels else own
            code = (
                [f"bool {flag} = false;", *code, Braces(f"if (!{flag})", own)]
                if flag
                else code + own
            )
        return code

    def _loop(self, position: int, followers: list[int], after: After, depth: int) -> Code:
        loop, inside, edges = (
            _Loop(position),
            self.graph.loops[position],
            self.function.blocks[position].edges,
        )
        within, counter = (*followers, loop, *after), self.blocks.counter(position)
        start, stays = self.blocks.statements(position), [x.target in inside for x in edges]
        test, rest = "", Code()
        if sorted(stays) == [False, True]:
            inner, outer = edges if stays[0] else edges[::-1]
            test, stops = (self.blocks.condition(position, x) for x in stays)
            body = self._followed(
                self._edge(position, inner, within, depth + 1), followers, (loop, *after), depth + 1
            )
            is_plain = after[:1] == (outer.target,) and not self.blocks.moves(outer)
            if not start and (is_plain or not loop.breaks):
                rest = self._edge(position, outer, after, depth)
            else:
                exit = Braces(
                    f"if ({stops})", self._edge(position, outer, (None, *within), depth + 2)
                )
                exit.opposite = test
                test, body = "", [*start, exit, *body]
        else:
            ending = self._ending(position, within, depth + 1)
            body = start + self._followed(ending, followers, (loop, *after), depth + 1)
        if not (test or counter or loop in self.labels) and (rotated := _as_do_while(body, loop)):
            return rotated
        if loop in self.labels:
            body.append(f"{self.labels[loop]}:;")
        begins, advances = counter or ("", "")
        head = f"for ({begins};{f' {test}'.rstrip()};{f' {advances}'.rstrip()})"
        return [Braces(f"while ({test})" if test and not counter else head, body), *rest]

    def _ending(self, position: int, after: After, depth: int) -> Code:
        block = self.function.blocks[position]
        if block.returns:
            return self.blocks.returned(None)
        if len(block.edges) < 2:
            return self._edge(position, block.edges[0], after, depth) if block.edges else []
        tests = [self.blocks.condition(position, x) for x in (True, False)]
        order = sorted((0, 1), key=lambda n: block.edges[n].target)
        if depth >= _DEEPEST:
            first, second = (block.edges[n] for n in order)
            body = self._edge(position, first, (None, *after), depth + 1)
            return [
                Braces(f"if ({tests[order[0]]})", body),
                *self._edge(position, second, after, depth),
            ]
        sides = [(tests[n], self._edge(position, block.edges[n], after, depth + 1)) for n in order]
        for (test, own), (opposite, other) in sorted(
            [sides, sides[::-1]], key=lambda x: len(x[0][1])
        ):
            if own and (not other or _leaves(own)):
                return [Braces(f"if ({test})", own, opposite=opposite), *other]
        (test, own), (_, other) = sides
        return [Braces(f"if ({test})", own, other)]

    def _edge(self, source: int, edge: Edge, after: After, depth: int) -> Code:
        if edge.target == self.copied:
            return self.blocks.returned(edge)
        moves = self.blocks.moves(edge)
        if edge.target > source and edge.target not in self.is_follower:
            return moves + self.region(edge.target, after, depth)
        return moves + self._jump(edge.target, edge.target <= source, after)

    def _jump(self, target: int, comes_round: bool, after: After) -> Code:
        def is_goal(x: int | _Loop | None) -> bool:
            return getattr(x, "header", None) == target if comes_round else x == target

        place = next(n for n, x in enumerate(after) if is_goal(x))
        goal, loops = after[place], [n for n in range(place) if isinstance(after[n], _Loop)]
        assert goal is not None
        if comes_round and not loops:
            goal.has_continues |= place > 0  # type: ignore[union-attr]
            return ["continue;"] if place else []
        skipped = after[loops[0] + 1 if loops else 0 : place]
        if len(loops) > 1 or None in skipped or len(skipped) > _MOST_SKIPPED:
            if goal not in self.labels:
                self.labels[goal] = self.blocks.new_name("next" if comes_round else "done")
            return [f"goto {self.labels[goal]};"]
        for position in skipped:
            if position not in self.flags:
                self.flags[position] = self.blocks.new_name("skips")  # type: ignore[index]
        for n in loops:
            after[n].breaks += 1  # type: ignore[union-attr]
        return [f"{self.flags[x]} = true;" for x in skipped] + ["break;"] * len(loops)  # type: ignore[index,return-value]


def _as_do_while(body: Code, loop: _Loop) -> Code | None:
    """If it ends with its test, as the front end has a `while` do, and that needs no inner name."""
    *rest, last = body or [""]
    if not isinstance(last, Braces) or not last.opposite or loop.has_continues:
        return None
    is_break = last.body[-1] == "break;"
    leaving = last.body[: len(last.body) - is_break]
    if (leaving and loop.breaks > is_break) or "break;" in "".join(lines_of(leaving)):
        return None
    declared = {found[1] for x in lines_of(rest) if (found := DECLARATION.match(x))}
    if declared & set(WORD.findall(" ".join([last.opposite, *lines_of(leaving)]))):
        return None
    return [Braces("do", rest, tail=f" while ({last.opposite});"), *leaving]


def _leaves(code: Code) -> bool:
    """Whether control never comes to its end."""
    if isinstance(last := code[-1], str):
        return last.startswith(_JUMPS)
    return bool(last.body and last.otherwise) and _leaves(last.body) and _leaves(last.otherwise)


def lines_of(code: Code, indent: str = "    ") -> Iterator[str]:
    for part in code:
        if isinstance(part, str):
            yield indent + part
        elif (
            len(part.body) == 1
            and isinstance(only := part.body[0], str)
            and not (part.otherwise or part.tail)
            and only.startswith(_JUMPS)
        ):
            yield f"{indent}{part.head} {only}"
        else:
            yield f"{indent}{f'{part.head} '.lstrip()}{{"
            yield from lines_of(part.body, indent + "    ")
            while rest := part.otherwise:
                *notes, last = rest
                is_chain = all(isinstance(x, str) and x.startswith("/*") for x in notes)
                if not (is_chain and isinstance(last, Braces) and last.head.startswith("if ")):
                    yield indent + "} else {"
                    yield from lines_of(rest, indent + "    ")
                    break
                yield " ".join([f"{indent}}} else {last.head} {{", *map(str, notes)])
                yield from lines_of((part := last).body, indent + "    ")
            yield indent + "}" + part.tail
