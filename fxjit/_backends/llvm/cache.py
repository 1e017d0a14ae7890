"""Machine code on disk, which can cost time but never a result.

An entry is one file, named by everything that its code depends on and replaced whole. So there is
no index for processes to race on. A file that is damaged, or cannot be written, is a miss.
"""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128_digest

from fxjit._backends.llvm.engine import engine
from fxjit._settings import BUILD, digest

_SUM_BYTES = 16
_MOST_VERSIONS = 4


class Entry:
    """`name` tells what it is for, and `version` all that may change in it. The latest few versions
    of each name are kept."""

    def __init__(self, folder: Path | None, name: str, version: str) -> None:
        self.stem = digest(name.encode(), engine().version.encode())
        file = f"{self.stem}.{digest(version.encode(), BUILD.encode())}.fxc"
        self.path = folder and folder / file

    def read(self) -> bytes | None:
        with suppress(OSError):
            data = self.path.read_bytes() if self.path else b""
            if data[:_SUM_BYTES] == xxh3_128_digest(data[_SUM_BYTES:]):
                return data[_SUM_BYTES:]
        return None

    def write(self, data: bytes) -> None:
        if not self.path:
            return
        draft, folder = self.path.with_suffix(f".{uuid.uuid4().hex}"), self.path.parent
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(xxh3_128_digest(data) + data)
                os.replace(draft, self.path)
            finally:
                draft.unlink(missing_ok=True)
            versions = sorted(folder.glob(f"{self.stem}.*.fxc"), key=os.path.getmtime)
            for older in versions[:-_MOST_VERSIONS]:
                older.unlink()


def own_folder() -> Path | None:
    """For code that is fxjit's, whatever program asks for it."""
    return engine().cache_folder(own_folder)
