import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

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


@pytest.fixture
def cluster(dask):
    return dask.scheduler_address


@pytest.fixture
def dask(tmp_path, monkeypatch):
    """A cluster on this machine."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    # Without a dashboard, the scheduler's health page would still listen on every interface.
    local = {"dashboard_address": "127.0.0.1:0", "dashboard": False, "allowed_failures": 0}
    with (
        warnings.catch_warnings(action="ignore"),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            scheduler_kwargs=local,
            worker_dashboard_address=None,
            **options,
        ) as dask,
    ):
        yield dask
