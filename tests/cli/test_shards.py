import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from fxjit._shards import Lost, NoCluster, run_shards


def work(shard):
    """Squares a number, but kills its worker: for 3 always, and for 5 the first time."""
    number, marker = shard
    if number == 3 or (number == 5 and not Path(marker).exists()):
        Path(marker).touch()
        os._exit(1)
    return number**2


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_dead_workers_shard_is_run_again_or_reported(tmp_path, request, on_dask):
    scheduler = request.getfixturevalue("cluster") if on_dask else None
    shards = [(n, str(tmp_path / str(n))) for n in [1, 2, 2, 3, 4, 5, 6]]
    results = sorted(run_shards(work, shards, 2, scheduler), key=lambda pair: pair[0])
    assert [None if isinstance(x, Lost) else x for _, x in results] == [1, 4, 4, None, 16, 25, 36]


def parent(shard):
    return os.getppid() if shard else os._exit(1)


def test_a_crash_spares_the_clusters_worker(cluster):
    (_, before), (_, crashed), (_, after) = run_shards(parent, [1, 0, 1], scheduler=cluster)
    assert (type(crashed), after) == (Lost, before)


def test_a_cluster_that_has_no_workers_or_stops(dask, monkeypatch):
    monkeypatch.setattr("fxjit._shards._PATIENCE_SECONDS", 2)
    dask.scale(0)
    dask.sync(dask._correct_state)
    with pytest.raises(NoCluster, match="no workers"):
        list(run_shards(abs, [1], scheduler=dask.scheduler_address))
    monkeypatch.setattr("fxjit._shards._PATIENCE_SECONDS", 100)
    stopper = threading.Timer(1, dask.close)
    stopper.start()
    with pytest.raises(NoCluster, match="has stopped"):
        list(run_shards(abs, [1], scheduler=dask.scheduler_address))
    stopper.join()


def stay(shard):
    print(os.getpid(), file=sys.stderr, flush=True)
    time.sleep(100)


@pytest.mark.parametrize("fresh", [False, True])
def test_sigterm_leaves_no_worker(fresh):
    program = f"from {__name__} import *; list(run_shards(stay, [1], fresh={fresh}))"
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", program], cwd=root, stderr=subprocess.PIPE) as run:
        assert int(run.stderr.readline())
        run.terminate()
        run.communicate(timeout=30)  # which waits for all that hold the pipe
    assert run.returncode == -signal.SIGTERM
