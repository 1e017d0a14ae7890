"""Programs written against a release must keep working, so a name leaves `public_names.txt`
only with an upgrade step in CHANGELOG.md."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

LISTED = Path(__file__).parents[1] / "data/public_names.txt"
MODULES = "fxjit", "fxjit.forces", "fxjit.q16", "fxjit.sim", "fxjit.testing", "fxref"


def described(path, thing):
    if not (inspect.isfunction(thing) or inspect.ismethod(thing)):
        return path
    parameters = inspect.signature(thing).parameters.values()
    bare = [
        x.replace(annotation=x.empty) for x in parameters if x.name not in ("self", "cls", "_cls")
    ]
    return f"{path}{inspect.Signature(bare)}"


def public_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            if not inspect.isclass(thing):
                yield described(path, thing)
                continue
            makers = [getattr(thing, x) for x in ("__init__", "__new__")]
            yield described(path, next(filter(inspect.isfunction, makers), thing))
            inherited = {*dir(tuple), *dir(Exception)} - {*getattr(thing, "_fields", ())}
            for member in sorted(
                {*dir(thing), *getattr(thing, "__dataclass_fields__", ())} - inherited
            ):
                if not member.startswith("_"):
                    yield described(f"{path}.{member}", getattr(thing, member, None))


def test_the_public_names_and_signatures():
    assert list(public_names()) == LISTED.read_text().splitlines()


def test_python_m_and_version():
    assert subprocess.check_output([sys.executable, "-m", "fxjit", "--version"]).startswith(
        b"fxjit 0."
    )


if __name__ == "__main__":
    LISTED.write_text("".join(f"{line}\n" for line in public_names()))
