"""Numba's lowering, with a call of the lane loop before each loop that has one.

That call does as many iterations as it can, and moves the iterator past them. Numba's own loop then
does what is left: the last few, or all of them if arrays overlap, or the one that raises.
"""

from collections.abc import Sequence

from numba.core import ir, lowering

from fxjit._ir.program import Raise
from fxjit._llvm import Value, calls, programs
from fxjit._llvm.numba_values import advance, assembled, flattened, if_set, iterator_state
from fxjit._numba.planning import Plan

PLANS = "fxjit plans"  # in the metadata of a function, until it is lowered


class Lowering(lowering.Lower):
    loc: ir.Loc

    def init(self) -> None:
        super().init()
        self.plans: dict[int, Plan] = self.metadata.pop(PLANS)
        self.insides = {x: self.metadata["fxjit"].loops[x] for x in self.plans}
        self.labels = {id(block): label for label, block in self.blocks.items()}

    def lower_inst(self, inst: ir.Stmt) -> None:
        if isinstance(inst, ir.Jump) and inst.target in self.plans:
            if self.labels[id(self._cur_ir_block)] not in self.insides[inst.target]:
                self.run_lanes(self.plans[inst.target])
        super().lower_inst(inst)

    def run_lanes(self, plan: Plan) -> None:
        context, builder, loop = self.context, self.builder, plan.translation
        kind, iterator = self.typeof(loop.iterator), self.loadvar(loop.iterator)
        given = dict(
            zip(loop.iterator_words, iterator_state(context, builder, kind, iterator), strict=True)
        )
        (is_long,) = programs.computed(builder, [loop.iterations.count >= plan.fewest], given)
        with if_set(builder, is_long):
            sources = [
                (self.typeof(x), self.loadvar(x), words)
                for x, words in loop.variables.items()
                if words
            ]
            sources += [
                (kind, context.get_constant_generic(builder, kind, x), words)
                for x, kind, words in loop.constants
            ]
            for source_kind, value, words in sources:
                given.update(
                    zip(words, flattened(context, builder, source_kind, value), strict=True)
                )
            done, *lasts = calls.call(
                context,
                builder,
                plan.program,
                given,
                self.raise_from_lanes,
                plan.is_inlined,
                plan.threads,
            )
            advance(context, builder, kind, iterator, done)
            words_left = iter(lasts)
            for name in loop.carried:
                self.storevar(assembled(context, builder, self.typeof(name), words_left), name)

    def raise_from_lanes(self, statement: Raise, operands: Sequence[Value]) -> None:
        assert statement.line
        here, self.loc = self.loc, ir.Loc(*statement.line)
        programs.raising(self.context, self.builder)(statement, operands)
        self.loc = here
