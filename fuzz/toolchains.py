"""Builds an export with some compiler, and calls it in a process of its own, under qemu if need be.

Each argument and the scratch is a block of the heap, of just its size, for the sanitizers to watch.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

import fxjit as fx
from fxjit._export.calling import caller
from fxjit._export.entries import Entry
from fxjit._export.header import is_by_value, type_name
from fxjit._export.layouts import Layout, Numbers, cells, view
from fxjit._export.source import Program

WARNINGS = "-std=c99 -Wall -Wextra -pedantic -Werror"
_SANITIZED = f"{WARNINGS} -fsanitize=address,undefined -fno-sanitize-recover=all"
_PLAIN = "-DFXJIT_NO_FLOAT -DFXJIT_NO_INT128 -DFXJIT_SMALL_TABLES=1"


class Toolchain(NamedTuple):
    command: str
    emulator: str = ""
    byteorder: str = sys.byteorder

    @property
    def is_installed(self) -> bool:
        return all(map(shutil.which, [self.command.split()[0], *self.emulator.split()]))


TOOLCHAINS = {
    "gcc": Toolchain(f"gcc -O2 {WARNINGS}"),
    "gcc, fast-math": Toolchain(f"gcc -O3 -ffast-math -march=native {WARNINGS}"),
    "gcc, sanitized": Toolchain(f"gcc {_SANITIZED}"),
    "gcc, sanitized, plain": Toolchain(f"gcc {_SANITIZED} {_PLAIN}"),
    "clang": Toolchain(f"clang -O2 -ffast-math {WARNINGS}"),
    "clang, sanitized, plain": Toolchain(f"clang {_SANITIZED} {_PLAIN}"),
    "tcc": Toolchain("tcc -Wall -Werror"),
    "ARM": Toolchain(
        f"arm-linux-gnueabi-gcc -Os -DFXJIT_SMALL_TABLES=1 -static {WARNINGS}", "qemu-arm", "little"
    ),
    "PowerPC": Toolchain(f"powerpc-linux-gnu-gcc -O1 -static {WARNINGS}", "qemu-ppc", "big"),
}

_SERVER = """\
#include <stdio.h>
#include <stdlib.h>
#include "%s.h"

int main(void)
{
    for (int entry; (entry = getchar()) != EOF; fflush(stdout)) {
        static const size_t sizes[][%d] = {%s};
        void *a[%d];
        int32_t status = 0;
        size_t count = sizes[entry][0], n;
        for (n = 1; n <= count; n++)
            if (fread(a[n] = malloc(sizes[entry][n]), 1, sizes[entry][n], stdin) < sizes[entry][n])
                return 1;
        switch (entry) {
%s
        }
        fwrite(&status, sizeof status, 1, stdout);
        for (n = 1; n < count; n++) fwrite(a[n], 1, sizes[entry][n], stdout);
        for (n = 1; n <= count; n++) free(a[n]);
    }
    return 0;
}
"""


def build(toolchain: Toolchain, folder: Path, *sources: str) -> list[str]:
    """The command that runs the program."""
    command = [*toolchain.command.split(), *sources, "-o", "program"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]
    return [*toolchain.emulator.split(), str(folder / "program")]


@contextmanager
def loaded_with(export: fx.Export, toolchain: Toolchain) -> Iterator[SimpleNamespace]:
    """As `export.load()`."""
    program, pipe = export._program(), subprocess.PIPE
    with TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("server.c").write_text(_server(program))
        (folder / f"{export._name}.h").write_text(program.header, "utf-8")
        (folder / f"{export._name}.c").write_text(program.source, "utf-8")
        command = build(toolchain, folder, "server.c", f"{export._name}.c")
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as server:
            yield SimpleNamespace(
                **{
                    x.name: caller(
                        program, x, partial(_run, server, toolchain, n, _layouts(program, x))
                    )
                    for n, x in enumerate(program.naming.functions)
                }
            )


def _layouts(program: Program, entry: Entry) -> list[Layout]:
    scratch = Numbers(np.dtype(np.uint8), (program.scratch,))
    return [x for x in (*entry.parameters.values(), entry.result, scratch) if x.size]


def _server(program: Program) -> str:
    naming, sizes, cases = program.naming, [], []
    for n, (entry, function) in enumerate(naming.functions.items()):
        layouts, given = (
            _layouts(program, entry),
            sum(x.size > 0 for x in entry.parameters.values()),
        )
        sizes.append([len(layouts), *(x.size for x in layouts)])
        arguments = (
            f"*({type_name(naming, x)} *)" * (k <= given and is_by_value(x)) + f"a[{k}]"
            for k, x in enumerate(layouts, 1)
        )
        cases.append(f"case {n}: status = {function}({', '.join(arguments)}); break;")
    table = str(sizes)[1:-1].replace("[", "{").replace("]", "}")
    return _SERVER % (naming.prefix, (most := max(map(len, sizes))), table, most, "\n".join(cases))


def _run(
    server: Any, toolchain: Toolchain, n: int, layouts: Sequence[Layout], memories: list[Any]
) -> int:
    memories[-1][:] = 0xA5A5A5A5A5A5A5A5
    blocks = [
        x.reshape(-1).view(np.uint8)[: y.size] for x, y in zip(memories, layouts, strict=True)
    ]

    def swap() -> None:
        for layout, block in zip(layouts, blocks, strict=True):
            for cell in cells(layout) if toolchain.byteorder != sys.byteorder else ():
                view(cell, block).byteswap(inplace=True)

    swap()
    server.stdin.write(b"".join([bytes([n]), *blocks]))
    server.stdin.flush()
    status = server.stdout.read(4)
    assert len(status) == 4, server.stderr.read().decode()[:3000]
    for block in blocks[:-1]:
        server.stdout.readinto(block)
    swap()
    return int.from_bytes(status, toolchain.byteorder, signed=True)  # type: ignore[arg-type]
