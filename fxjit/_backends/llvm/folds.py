"""Keeps from LLVM 22's x86 back end a shape that it compiles wrongly.

Where it can tell that both factors of a vector product fit in 16 bits, it turns `trunc(product >>
n)` to 16-bit lanes into `pmulhw` and a logical shift by n − 16. With 64-bit lanes that loses the
sign for any n above 16, and gives garbage from 32 up. Other folds make the shift and the truncation
out of comparisons and averages, and LLVM's vectorisers make the product out of scalar code. So once
those have run, every such product goes behind a fence, which costs no instruction.
"""

import re
import secrets

from llvmlite import binding, ir

from fxjit._backends.llvm.basics import BYTE

MARK = "fxjit_is_in_this_module"
_PRODUCT = re.compile(r'^  %("[^"]*"|\S+) = (mul (?:nuw |nsw )*<(\d+) x i64> .*)$', re.MULTILINE)


def mark(module: ir.Module) -> None:
    """As fxjit's. So is then every module that it is linked into."""
    if MARK not in module.globals:
        variable = ir.GlobalVariable(module, BYTE, MARK)
        variable.initializer, variable.linkage = BYTE(0), "weak_odr"


def fenced(module: binding.ModuleRef) -> binding.ModuleRef:
    """An optimised module, ready for the back end."""
    if not module.triple.startswith("x86") or all(x.name != MARK for x in module.global_variables):
        return module
    text, sizes, serial = str(module), set(), secrets.token_hex(4)  # fences may have been inlined

    def fence(found: re.Match[str]) -> str:
        name, product, lanes = found.groups()
        own, ints, floats = (
            f"%fence{found.start()}.{serial}",
            f"<{lanes} x i64>",
            f"<{lanes} x double>",
        )
        sizes.add(lanes)
        return (
            f"  {own}.0 = {product}\n"
            f"  {own}.1 = bitcast {ints} {own}.0 to {floats}\n"
            f"  {own}.2 = call {floats} @llvm.arithmetic.fence.v{lanes}f64({floats} {own}.1)\n"
            f"  %{name} = bitcast {floats} {own}.2 to {ints}"
        )

    text = _PRODUCT.sub(fence, text)
    if not sizes:
        return module
    for lanes in sizes:
        declaration = f"declare <{lanes} x double> @llvm.arithmetic.fence.v{lanes}f64("
        text += "" if declaration in text else f"\n{declaration}<{lanes} x double>)"
    changed = binding.parse_assembly(text)
    changed.name = module.name
    return changed
