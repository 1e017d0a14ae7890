"""What users stored with a release opens in this one."""

import platform
import sys
import tarfile
from pathlib import Path

import numba
import pytest

DATA = Path(__file__).parents[1] / "data"
PRINTED_THEN = (
    "3.5 2707161783 2.0 [0.0 0.0] (2.0, 1.0, 2.0) <Rng at state 0x08f5dc87e5c07d88 of stream 0> "
    "Q8.8 (half_even, flag) 127.996 True"
)


@pytest.mark.parametrize("release", ["4aeac8e", "8e47594"])
def test_pickles_and_numbas_caches(python, tmp_path, release):
    with tarfile.open(DATA / f"stored_by_{release}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            archive.makefile(member, _made_room_for(tmp_path / member.name))
            archive.utime(member, tmp_path / member.name)
    source = (tmp_path / "program.py").read_text()
    *printed, hits = python(source, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR="").splitlines()
    then = tmp_path / "printed.txt"
    assert printed == (then.read_text().splitlines() if then.exists() else [PRINTED_THEN])
    machine = platform.system(), platform.machine(), sys.version_info[:2], numba.__version__
    if machine == ("Linux", "x86_64", (3, 11), "0.68.1"):  # elsewhere Numba reads no such cache
        assert hits == "0 1"  # a function with no fxjit argument runs that release's code


def _made_room_for(path):
    path.parent.mkdir(exist_ok=True)
    return path
