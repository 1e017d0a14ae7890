import ast
import graphlib
from pathlib import Path

import fxjit

PACKAGE = Path(fxjit.__file__).parent


def test_no_modules_import_each_other_in_a_circle():
    modules = {
        ".".join(x.relative_to(PACKAGE.parent).with_suffix("").parts): x
        for x in PACKAGE.rglob("*.py")
    }
    imports = {
        name: {
            imported
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.ImportFrom)
            for imported in (node.module, *(f"{node.module}.{x.name}" for x in node.names))
            if imported in modules
        }
        for name, path in modules.items()
    }
    assert "fxjit._values.base" in imports["fxjit._values.fixed"]
    graphlib.TopologicalSorter(imports).prepare()
