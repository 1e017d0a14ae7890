"""Takes the portable parts out of a function that is not portable as a whole.

Each outermost portable loop becomes a function of the IR, and so does each operation in the code
that is left. Numba compiles the rest, and calls those.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from numba import types
from numba.core import ir

from fxjit._backends.llvm.numba_values import can_be_assembled
from fxjit._frontend.control import Arrival, Changing, Walker
from fxjit._frontend.expressions import Evaluator, Variables
from fxjit._frontend.frames import Frame, users_name
from fxjit._frontend.functions import function_of, until_settled
from fxjit._frontend.portability import NotPortable, described
from fxjit._ir.function import Function
from fxjit._ir.node import Int, Node
from fxjit._ir.recording import Recorder, recording
from fxjit._numba.symbols import HasNoNodes, Opaque, fresh, nodes_of, tuple_kind

OUTLINED = "fxjit"  # the `op` of an expression that calls such a function

_OPERATIONS = "binop", "inplace_binop", "unary", "arrayexpr", "call"


def outlined(frame: Frame) -> dict[int, ir.Block]:
    """New blocks for Numba. The frame gets its `parts`, and the obstacle of each other loop."""
    blocks, taken = dict(frame.blocks), set[int]()
    for header in sorted(frame.loops, key=lambda x: -len(frame.loops[x])):
        if header not in taken:
            try:
                region = _Region(frame, header)
            except NotPortable as obstacle:
                frame.loop_obstacles[header] = obstacle.with_traceback(None)
                continue
            frame.parts.append(region.function)
            taken |= frame.loops[header]
            blocks |= region.blocks(max(blocks) + 1)
    for label in frame.blocks.keys() - taken:
        blocks[label] = blocks[label].copy()
        blocks[label].body = [_statement(frame, x) for x in blocks[label].body]
    return _reachable(blocks)


def _reachable(blocks: dict[int, ir.Block]) -> dict[int, ir.Block]:
    found, pending = {}, [min(blocks)]
    while pending:
        if (label := pending.pop()) not in found:
            found[label] = blocks[label]
            pending += blocks[label].terminator.get_targets()
    return dict(sorted(found.items()))


def _call(
    function: Function, args: Sequence[ir.Var], result: types.Type, loc: ir.Loc, is_loop: bool
) -> ir.Expr:
    return ir.Expr(
        OUTLINED, loc, function=function, args=list(args), result=result, is_loop=is_loop
    )


def _statement(frame: Frame, statement: Any) -> Any:
    node: Any = getattr(statement, "value", None)
    if not isinstance(statement, ir.Assign) or getattr(node, "op", None) not in _OPERATIONS:
        return statement
    kind = frame.types[statement.target.name]
    is_helper = node.op == "call" and isinstance(frame.types[node.func.name], types.Dispatcher)
    if is_helper or not can_be_assembled(kind):
        return statement
    given = {x.name: (x, *fresh(frame.types[x.name], x.name)) for x in node.list_vars()}
    with recording() as recorder:
        evaluator = Evaluator(frame, recorder)
        evaluator.variables = {name: value for name, (_, value, _) in given.items()}
        try:
            evaluator.run(statement)
            outputs = nodes_of(kind, evaluator.known(evaluator.value(statement.target)))
        except (NotPortable, HasNoNodes):
            return statement
    recorder.blocks[-1].returns = True
    function = function_of(
        frame, recorder, [x for *_, nodes in given.values() for x in nodes], outputs
    )
    call = _call(
        function, [x for x, _, nodes in given.values() if nodes], kind, statement.loc, False
    )
    return ir.Assign(call, statement.target, statement.loc)


class _Region:
    """A loop, with the statements that make its iterator. Its function gives whether it left by
    each way out, and then the variables that it has set."""

    def __init__(self, frame: Frame, header: int) -> None:
        self.frame, self.header, self.members = frame, header, frame.loops[header]
        exits = {x for label in self.members for x in frame.blocks[label].terminator.get_targets()}
        self.raising = set(filter(frame.only_raises, exits - self.members))
        self.before = self._iterator()
        used = frame.live[header] & (frame.used_in(header) | frame.assigned_in(header))
        used |= {y.name for x in self.before for y in x.list_vars()}
        self.names = sorted(used - {x.target.name for x in self.before})
        self.function = until_settled(self._record)

    def _iterator(self) -> list[ir.Assign]:
        """The statements just before a `for` that make it, if nothing else can see what they do."""
        frame, line = self.frame, self.frame.line(self.header)
        if (name := frame.iterator_of(self.header)) is None:
            return []
        wanted, read, found = {name}, set[str](), list[ir.Assign]()
        changed: set[str] = set()
        for statement in self._leading_up():
            target = statement.target.name
            if target in wanted and (target == name or frame.mentions[target] == 2):
                sources = {x.name for x in statement.list_vars()} - {target}
                wanted = wanted - {target} | {x for x in sources if self._is_made_here(x)}
                read |= sources & changed
                found.insert(0, statement)
            else:
                changed.add(target)
            if not wanted:
                break
        if wanted or read:
            raise NotPortable("goes on with an iterator that was begun elsewhere", line)
        return found

    def _is_made_here(self, name: str) -> bool:
        kind, source = self.frame.types[name], self.frame.definitions.get(name, [])
        is_new = (
            name.startswith("$")
            and len(source) == 1
            and getattr(source[0].value, "op", "") == "call"
        )
        return isinstance(kind, types.IteratorType) or (
            isinstance(kind, types.RangeType) and is_new and self._calls_range(source[0])
        )

    def _calls_range(self, assignment: ir.Assign) -> bool:
        return isinstance(self.frame.types[assignment.value.func.name], types.Function)

    def _leading_up(self) -> Iterator[ir.Assign]:
        """The assignments on the one way to the loop, last first."""
        label, frame = self.header, self.frame
        while (
            len(ways := [x for x, _ in frame.graph.predecessors(label) if x not in self.members])
            == 1
        ):
            (label,) = ways
            yield from reversed(list(frame.blocks[label].find_insts(ir.Assign)))

    def _record(self, recorder: Recorder, changing: Changing) -> Function:
        frame, evaluator = self.frame, Evaluator(self.frame, recorder)
        self.args: list[str] = []
        inputs: list[Node] = []
        for name in self.names:
            source, kind = frame.definition(name), frame.types[name]
            if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
                evaluator.variables[name] = evaluator.evaluate(source, kind)
            else:
                evaluator.variables[name], nodes = fresh(kind, _name_of(frame, name))
                self.args += [name] * bool(nodes)
                inputs += nodes
        given = dict(evaluator.variables)
        for statement in self.before:
            evaluator.run(statement)
        walker = Walker(evaluator, changing)
        walker.walk(self.header, self.members | self.raising, evaluator.variables)
        recorder.loop = None
        return function_of(frame, recorder, inputs, self._outputs(walker, given))

    def _outputs(self, walker: Walker, given: Variables) -> list[Int]:
        frame, recorder, line = self.frame, walker.recorder, self.frame.line(self.header)
        self.exits: dict[
            int, dict[str, str | None]
        ] = {}  # the names that each sets, and from which
        arrivals, kinds = [], dict.fromkeys(map(str, walker.arrivals), types.boolean)
        for label, ways in walker.arrivals.items():
            live = frame.live[label] & frame.assigned_in(self.header)
            left = walker.merged(ways, live, frame.types)
            recorder.blocks[-1].is_rare |= label in frame.doomed
            self.exits[label] = {
                x: next((y for y in given if given[y] is left[x]), None) for x in left
            }
            own = {x: left[x] for x, source in self.exits[label].items() if source is None}
            kinds |= {x: frame.types[x] for x in own}
            arrivals.append(Arrival(recorder.jump(), own | {str(label): 1}, None))
        if not arrivals:
            raise NotPortable("begins a loop that never ends", line)
        left, self.results = walker.merged(arrivals, kinds, kinds), kinds
        recorder.blocks[-1].returns = True
        for name, kind in kinds.items():
            if not can_be_assembled(kind) or isinstance(left[name], Opaque):
                raise NotPortable(
                    described(kind), frame.lines_that_set(self.header)[users_name(name)]
                )
        return nodes_of(tuple_kind(kinds.values()), tuple(left[x] for x in kinds))

    def blocks(self, first_label: int) -> dict[int, ir.Block]:
        """The call, a test for each way out, and the assignments on that way."""
        frame, old = self.frame, self.frame.blocks[self.header]
        scope, loc, names = old.scope, old.loc, list(self.results)

        def variable(name: str) -> ir.Var:
            return ir.Var(scope, name, loc)

        def temporary(kind: types.Type, value: Any) -> ir.Assign:
            frame.types[(made := scope.make_temp(loc)).name] = kind
            return ir.Assign(value, made, loc)

        def result(name: str) -> ir.Expr:
            return ir.Expr.static_getitem(call.target, names.index(name), None, loc)

        kind = types.Tuple(list(self.results.values()))
        call = temporary(
            kind, _call(self.function, list(map(variable, self.args)), kind, loc, True)
        )
        bodies: dict[int, list[Any]] = {self.header: [call]}
        at = self.header
        for n, (label, sources) in enumerate(self.exits.items()):
            if n + 1 < len(self.exits):
                taken, other = first_label + 2 * n, first_label + 2 * n + 1
                test = temporary(types.boolean, result(str(label)))
                bodies[at] += test, ir.Branch(test.target, taken, other, loc)
                bodies[at := taken] = []
            values = {
                x: temporary(frame.types[y or x], variable(y) if y else result(x))
                for x, y in sources.items()
            }
            bodies[at] += values.values()
            bodies[at] += [ir.Assign(y.target, variable(x), loc) for x, y in values.items()]
            bodies[at].append(ir.Jump(label, loc))
            if n + 1 < len(self.exits):
                bodies[at := other] = []
        blocks = {label: ir.Block(scope, loc) for label in bodies}
        for label, block in blocks.items():
            block.body = bodies[label]
        return blocks


def _name_of(frame: Frame, variable: str) -> str:
    source = frame.definition(variable)
    if variable.startswith("$") and getattr(source, "op", None) == "getattr":
        return f"{_name_of(frame, source.value.name)}.{source.attr}"
    return source.name if isinstance(source, ir.Arg) else users_name(variable)
