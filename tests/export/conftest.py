import os
import subprocess

import pytest

from fuzz.toolchains import TOOLCHAINS


def require(is_installed, what):
    """CI has them all, so there a missing tool is a failure."""
    if not is_installed:
        (pytest.fail if os.environ.get("FXJIT_ALL_TOOLS") else pytest.skip)(f"needs {what}")


def toolchain(name):
    require(TOOLCHAINS[name].is_installed, name)
    return TOOLCHAINS[name]


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def strict_compiler(monkeypatch):
    monkeypatch.setenv("CC", toolchain("gcc").command.replace("-O2", "-O1"))
