import os
from pathlib import Path

import pytest

from fxjit._shards import Lost, run_shards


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
