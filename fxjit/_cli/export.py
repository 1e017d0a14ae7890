"""Write an fx.Export as C, and as WebAssembly if asked."""

import argparse
from pathlib import Path

from fxjit._cli.arguments import UsageError
from fxjit._cli.targets import find


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="MODULE:NAME", help="the variable that holds the Export")
    add("-o", "--out", type=Path, required=True, metavar="FOLDER")
    add("--wasm", action="store_true", help="also the .wasm, its .mjs and its .d.mts")


def run(options: argparse.Namespace) -> int:
    from fxjit._export import Export
    from fxjit._export.building import CannotBuild

    if not isinstance(export := find(options.target, "NAME")[1], Export):
        raise UsageError(f"{options.target} is not an fx.Export")
    try:
        export.write(options.out, wasm=options.wasm)
    except (CannotBuild, ValueError) as error:
        raise UsageError(str(error).splitlines()[0]) from None
    except OSError as error:
        raise UsageError(
            f"cannot write {error.filename or options.out}: {error.strerror}"
        ) from None
    print(f"wrote {options.out / export._name}.*")
    return 0
