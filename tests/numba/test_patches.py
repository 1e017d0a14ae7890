"""When one of these fails, Numba has mended the cause of a patch, which can then go."""

from numba import njit
from numba.core import ir, ir_utils

from fxjit._numba import patches
from tests.numba.test_njit import G, Q, State, neighbours, through_a_field
from tests.support import plain, random_array


def goes_wrong(program):
    outcomes = []
    for function in program, njit(parallel=True)(program):
        state = State(random_array(Q, 50), G, Q)
        outcomes.append(plain([function(state), state]))
    return outcomes[0] != outcomes[1]


def test_numba_fuses_loops_that_depend_on_each_other(monkeypatch):
    monkeypatch.setattr(patches._NoFusion, "__init__", lambda self, state: None)
    assert goes_wrong(neighbours)


def test_numba_drops_a_store_through_a_field(monkeypatch):
    monkeypatch.delitem(ir_utils.alias_analysis_extensions, ir.Assign)
    assert goes_wrong(through_a_field)
