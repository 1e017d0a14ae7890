"""Snapshots, and files that outlive a power cut."""

import glob
import io
import os
import shutil
import stat
import uuid
from contextlib import suppress
from typing import Any, BinaryIO

from xxhash import xxh3_64_hexdigest

from fxjit.sim._records import Path
from fxjit.sim._state import Flat
from fxjit.sim._writing import as_json, begin, recordable


def dumps(state: object, *, metadata: dict[str, Any] | None = None) -> bytes:
    """A snapshot, as bytes."""
    file = io.BytesIO()
    begin(file, recordable(state), 0, as_json(metadata)).add("end", 0)
    return file.getvalue()


def save(path: Path, state: object, *, metadata: dict[str, Any] | None = None) -> None:
    """Writes a snapshot. If that fails, a file that was at `path` is left whole.

    `metadata` is as for a `Recorder`, and `Replay(path).metadata` reads it.
    """
    flat, text, target = recordable(state), as_json(metadata), os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)} is not a regular file")
    folder, name = os.path.split(target)
    stem = os.path.join(folder, xxh3_64_hexdigest(os.fsencode(name)))
    try:
        while not _replaced(target, f"{stem}.{uuid.uuid4().hex[:16]}.part", flat, text):
            pass
    except OSError as error:
        if str(error.filename).startswith(stem):
            error.filename = os.fspath(path)
        raise
    # A killed save has left these. One that is still at work on its draft writes another.
    for draft in glob.glob(f"{glob.escape(stem)}.*.part"):
        with suppress(OSError):
            os.remove(draft)
    sync_folder_of(target)


def _replaced(target: str, draft: str, state: Flat, metadata: str) -> bool:
    """False if the draft was removed meanwhile."""
    exists = os.path.exists(target)
    mode = 0o600 if exists else 0o666  # private until it has the old file's
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            begin(file, state, 0, metadata).add("end", 0)
            sync(file)
        with suppress(FileNotFoundError):
            if exists:
                shutil.copymode(target, draft)
            os.replace(draft, target)
            return True
        return False
    finally:
        with suppress(OSError):
            os.remove(draft)


def sync(file: BinaryIO) -> None:
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a pipe cannot be synced
        os.fsync(file.fileno())


def sync_folder_of(path: str) -> None:
    """So that the file's name outlives a power cut too."""
    with suppress(OSError):  # Windows and some file systems have no such call
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
