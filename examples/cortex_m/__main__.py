"""Runs a motor controller on an emulated Cortex-M4, and compares each step with Python's.

It needs arm-none-eabi-gcc and qemu-system-arm.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.cortex_m.motor import Q, control, motor, spin

FLAGS = "-mcpu=cortex-m4", "-mthumb", "-Os", "-nostdlib", "-ffreestanding", "-I."
LAYOUT = "-Wl,-e,reset,--section-start=.vectors=0"
BOARD = "qemu-system-arm", "-machine", "mps2-an386", "-display", "none", "-semihosting", "-kernel"


def main() -> int:
    with TemporaryDirectory() as folder:

        def run(*command: str | Path) -> str:
            return subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)

        motor.write(folder)
        firmware = Path(__file__).with_name("firmware.c")
        run("arm-none-eabi-gcc", *FLAGS, LAYOUT, firmware, "motor.c", "-lgcc", "-o", "firmware.elf")
        print(run("arm-none-eabi-size", "firmware.elf"), end="")
        printed = run(*BOARD, "firmware.elf")
    theirs = [int(x, 16) for x in re.findall(r"^\w{8}$", printed, re.MULTILINE)]
    memory, speed, ours = Q.zeros(2), Q(0), []
    for _ in range(500):
        speed = spin(speed, control(memory, Q(300), speed))
        ours.append(speed.raw % 2**32)
    print(f"The speed settles at {speed}, with {'the same' if ours == theirs else 'OTHER'} bits.")
    return ours != theirs


if __name__ == "__main__":
    sys.exit(main())
