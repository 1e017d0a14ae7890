"""The source that is compiled is that of the code that runs."""

import doctest
import importlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from numba.core.errors import TypingError

import fxjit as fx

strict = fx.jit(strict=True)


def test_lambdas_on_one_line():
    a, b, c = (lambda x: x + 1), (lambda x: x * 10), (lambda x: lambda y: y - x)
    assert [strict(f)(5) for f in (a, b, c(2))] == [6, 50, 3]
    assert strict(lambda x: c(x)(1))(5) == -4


def test_an_assert_that_pytest_has_rewritten():
    @strict
    def positive(n):
        assert n > 0, "not positive"

    positive(1)
    with pytest.raises(AssertionError, match="not positive"):
        positive(0)


def test_a_doctest():
    text = """
    >>> def half(n):
    ...     return n // 2
    >>> strict(lambda n: half(n) + 1)(8)
    5
    """
    example = doctest.DocTestParser().get_doctest(text, {"strict": strict}, "half", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 2)


def test_a_notebook(python):
    program = """
        from IPython.core.interactiveshell import InteractiveShell

        cells = [
            "import numpy as np, fxjit as fx\\ndef total(n):\\n    return np.arange(n).sum()",
            "%env A=1\\n@fx.jit(strict=True, cache=True)\\ndef f(n):\\n    return total(n) + 1",
            "print(f(4))",
        ]
        for cell in cells:
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
    """
    assert python(program, IPYTHONDIR="profile").splitlines()[-1] == "7"


def test_a_command_line():
    program = "import fxjit as fx\nprint(fx.jit(strict=True)(lambda n: n + 1)(1))"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"2"


def test_a_function_without_source_goes_to_numba():
    function = eval("lambda n: n + 1")
    assert fx.jit(function)(1) == 2
    with pytest.raises(TypingError, match=r"(?s)source cannot be found.*Define it in a file"):
        strict(function)(1)


@pytest.mark.parametrize("is_decorated", [True, False])
def test_a_file_that_is_edited_after_its_import(is_decorated, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    name, text = f"edited_{is_decorated}", "import fxjit\n{}\ndef f(n):\n    return n + {}\n"
    decorator = "@fxjit.jit(strict=True)" * is_decorated
    (path := tmp_path / f"{name}.py").write_text(text.format(decorator, 1))
    module = importlib.import_module(name)
    path.write_text(text.format(decorator, 200))
    assert (module.f if is_decorated else fx.jit(module.f))(1) == 2
    assert fx.jit(importlib.reload(module).f.py_func if is_decorated else module.f)(1) == (
        201 if is_decorated else 2
    )


@pytest.mark.slow
def test_two_versions_in_zip_files_share_no_machine_code(python, tmp_path):
    program = """
        import fxjit as fx
        from fxjit._settings import BUILD
        print(".zip" in fx.__file__, fx.jit(strict=True, cache=True)(lambda n: sum(range(n)))(5))
        print(BUILD)
    """
    printed, package = [], Path(fx.__file__).parent
    for version in range(2):
        with zipfile.ZipFile(path := tmp_path / f"{version}.zip", "w") as archive:
            for file in package.rglob("*.py"):
                text = file.read_text("utf-8") + "# changed\n" * version
                archive.writestr(os.fspath(file.relative_to(package.parent)), text)
        printed.append(python(program, PYTHONPATH=str(path), XDG_CACHE_HOME=str(tmp_path)).split())
    assert [x[:2] for x in printed] == [["True", "10"]] * 2
    assert printed[0][2] != printed[1][2]
