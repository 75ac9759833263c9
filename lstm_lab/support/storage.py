"""Writes that either happen whole or not at all."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lstm_lab.errors import StorageError

PARTIAL_PREFIX = ".lstm-lab-partial-"
_LOCK = ".lstm-lab-lock"


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`; it takes the place of `path` once it is complete and on disk."""
    scratch = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_json(path: Path, content: Any) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1), encoding="utf-8")


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a new folder beside `folder`; it takes the place of `folder` once it is complete."""
    folder = folder.resolve()
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as scratch:
            (new := Path(scratch, "new")).mkdir()
            yield new
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            new.rename(folder)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread is in such a block for `folder`."""
    from filelock import FileLock  # slow to import, and only writers need it

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock := folder / _LOCK):
            try:
                yield
            finally:
                with suppress(OSError):  # a waiting process notices, and locks a new file
                    lock.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}") from error
