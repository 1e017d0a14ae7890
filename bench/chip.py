"""An emulated Cortex-M4 that counts instructions. It needs ziglang, unicorn and pyelftools."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fxjit as fx

_FLAGS = "-target thumb-freestanding-eabi -mcpu=cortex_m4 -O2 -g0 -fno-unwind-tables"
_LINKING = "-ffunction-sections -fdata-sections -Wl,--gc-sections,-e,chip_run"
_RAM, _SLOT, _RETURN = 0x2000_0000, 1 << 17, 0x80


class Chip:
    """Runs `chip_run` of some C, whose arguments are up to four arrays."""

    def __init__(self, source: str, header: str = "") -> None:
        unicorn, elf = import_module("unicorn"), import_module("elftools.elf.elffile")
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.names, self.instructions = unicorn.arm_const, 0
        for start in 0, _RAM:
            self.cpu.mem_map(start, 8 * _SLOT)
        self.cpu.hook_add(unicorn.UC_HOOK_CODE, self._count)
        with TemporaryDirectory() as folder:
            Path(folder, "chip.c").write_text(source, "utf-8")
            Path(folder, "chip.h").write_text(header, "utf-8")
            command = f"-m ziglang cc {_FLAGS} {_LINKING} chip.c -o chip.elf"
            subprocess.run([sys.executable, *command.split()], cwd=folder, check=True)
            with Path(folder, "chip.elf").open("rb") as file:
                image = elf.ELFFile(file)
                parts = {x["sh_addr"]: x.data() for x in image.iter_sections("SHT_PROGBITS")}
                self.entry = image["e_entry"]
        parts.pop(0, None)  # those that are not loaded
        self.flash = sum(map(len, parts.values()))
        for address, data in parts.items():
            self.cpu.mem_write(address, data)

    def _count(self, *_: object) -> None:
        self.instructions += 1

    def run(self, *arrays: Any) -> tuple[int, int]:
        """Its status, and the instructions that it took. It changes the arrays."""
        places = {_RAM + n * _SLOT: getattr(x, "raw", x) for n, x in enumerate(arrays, 1)}
        for n, (address, raw) in enumerate(places.items()):
            self.cpu.mem_write(address, raw.tobytes())
            self.cpu.reg_write(self.names.UC_ARM_REG_R0 + n, address)
        self.cpu.reg_write(self.names.UC_ARM_REG_SP, _RAM + _SLOT)
        self.cpu.reg_write(self.names.UC_ARM_REG_LR, _RETURN | 1)
        self.instructions = 0
        self.cpu.emu_start(self.entry | 1, _RETURN)
        for address, raw in places.items():
            raw.flat = np.frombuffer(self.cpu.mem_read(address, raw.nbytes), raw.dtype)
        return self.cpu.reg_read(self.names.UC_ARM_REG_R0), self.instructions


def exported(function: Any, *examples: Any, checks: bool = True) -> tuple[Chip, Any]:
    """And its scratch, which is the last argument."""
    (export := fx.Export("chip", checks=checks)).add(function, *examples, name="run")
    program = export._program()
    return Chip(program.source, program.header), np.zeros(program.scratch, np.uint8)
