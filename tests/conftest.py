import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile(
    "quick", max_examples=100, derandomize=True, phases=["explicit", "generate"], **_common
)
settings.register_profile("thorough", max_examples=5000, derandomize=False, **_common)
settings.load_profile("quick")


@pytest.fixture
def python(tmp_path):
    """Runs a program in a new process, in a scratch folder, and returns what it printed."""

    def run(source, **environment):
        script, source = tmp_path / "program.py", textwrap.dedent(source)
        if not script.exists() or script.read_text() != source:  # Numba's cache reads its date
            script.write_text(source)
        done = subprocess.run(
            [sys.executable, "-B", script],
            cwd=tmp_path,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=280,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
