"""When one of these fails, Numba has mended the cause of a patch, which can then go."""

import ctypes
import inspect

import numpy as np
import pytest
from llvmlite import binding
from numba import TypingError, njit, types
from numba._dispatcher import compute_fingerprint
from numba.core import compiler_lock, ir, ir_utils
from numba.np.ufunc.array_exprs import RewriteArrayExprs

from fxjit._backends.llvm import folds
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


REDUCTION = """
    define void @f(ptr %p, ptr %out) {
      %bytes = load <32 x i8>, ptr %p, align 1
      %a = sext <32 x i8> %bytes to <32 x i64>
      %b = add <32 x i64> %a, splat (i64 -9)
      %m = mul <32 x i64> %a, %b
      %s = ashr <32 x i64> %m, splat (i64 20)
      %r = trunc <32 x i64> %s to <32 x i16>
      store <32 x i16> %r, ptr %out, align 1
      ret void
    }
"""


@pytest.mark.skipif(
    "+avx2" not in binding.get_host_cpu_features().flatten() or binding.llvm_version_info < (22,),
    reason="the fault is in LLVM 22's x86 back end",
)
def test_llvm_loses_the_sign_of_a_shifted_product():
    def run(change):
        module = binding.parse_assembly(f"@fxjit_is_in_this_module = global i8 0 {REDUCTION}")
        module.triple = binding.get_process_triple()
        machine = binding.Target.from_triple(module.triple).create_target_machine(cpu="haswell")
        with binding.create_mcjit_compiler(change(module), machine) as engine:
            engine.finalize_object()
            twos, out = np.full(32, 2, np.int8), np.zeros(32, np.int16)
            kind = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
            kind(engine.get_function_address("f"))(twos.ctypes.data, out.ctypes.data)
        return set(out.tolist())

    assert run(folds.fenced) == {2 * -7 >> 20}
    assert run(lambda module: module) != {2 * -7 >> 20}


def test_numba_fails_in_its_own_way_on_our_arrays(monkeypatch):
    monkeypatch.setattr(types.Function, "get_call_type", patches._numbas_call_type)
    with pytest.raises(AttributeError):
        njit(lambda a: np.triu(a))(Q.zeros(1))


def test_numba_takes_our_comparison_for_its_ufunc(monkeypatch):
    monkeypatch.setattr(RewriteArrayExprs, "_match_array_expr", patches._numbas_match)
    with pytest.raises((NotImplementedError, TypingError)):
        njit(lambda a: np.less(a, a))(Q.zeros(1))


def test_numba_has_no_quick_type_for_an_array_of_ours():
    with pytest.raises(NotImplementedError):
        compute_fingerprint(Q.zeros(1))


def test_numba_unpickles_while_it_boxes_a_tuple():
    function = njit(lambda: (np.zeros(1), 1))
    function()
    assert "numba_unpickle" in function.inspect_llvm(())


def test_numba_leaves_its_locks_to_fork():
    assert "register_at_fork" not in inspect.getsource(compiler_lock)
