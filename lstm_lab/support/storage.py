"""Writes that either happen whole or not at all, and that leave a file as private as it was."""

import json
import os
import platform
import re
import shutil
import stat
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lstm_lab.errors import StorageError

PARTIAL_PREFIX = ".lstm-lab-partial-"
_LOCK = ".lstm-lab-lock"
_MACHINE = f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"
_SCRATCH = re.compile(rf"{re.escape(PARTIAL_PREFIX)}([0-9a-f]{{8}})-(?:(\d{{1,9}})-)?")
_ABANDONED_AFTER = 24 * 3600  # seconds, for a writer on another machine
_LITTER = re.compile(r"\.ds_store|\._.*|thumbs\.db|desktop\.ini|__macosx|\.ipynb_checkpoints", re.IGNORECASE)


def is_litter(name: str) -> bool:
    """Whether a file manager or editor leaves such a file in any folder that it shows."""
    return bool(_LITTER.fullmatch(name))


def check_not_read_only(path: Path) -> None:
    """Renaming over a file would succeed in spite of its mode."""
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise StorageError(f"{path} is read-only, so it is not replaced. Choose another name.")


@contextmanager
def atomic_file(path: Path, successor_of: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path beside `path`; it takes the place of `path` once it is complete and on disk.

    It gets the mode of the file that it replaces, or that it is the `successor_of`.
    """
    with writing(path):
        target = Path(os.path.realpath(path))  # a link stays a link
        check_not_read_only(successor_of or path)
        with _scratch_beside(target) as scratch:
            scratch.touch()
            keep_access(successor_of or target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)


def write_json(path: Path, content: Any) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1), encoding="utf-8")


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a new folder beside `folder`; it takes the place of `folder` once it is complete."""
    with writing(folder), _scratch_beside(target := folder.resolve()) as scratch:
        for part in [folder, *folder.rglob("*")]:
            check_not_read_only(part)
        scratch.mkdir(0o700)
        (new := scratch / "new").mkdir()
        yield new
        for part in [*new.rglob("*"), new]:
            keep_access(target / part.relative_to(new), part)
        if target.exists():
            target.rename(scratch / "old")
        new.rename(target)


def keep_access(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        before = old.stat()
        with suppress(PermissionError, AttributeError):  # not ours to give, or a system without owners
            os.chown(new, before.st_uid, before.st_gid)
        new.chmod(stat.S_IMODE(before.st_mode))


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


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """Its name says whose it is, so that a later write can clear it if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for earlier in path.parent.glob(f"{PARTIAL_PREFIX}*"):
        with suppress(OSError):
            if _is_abandoned(earlier):
                _remove(earlier)
    name = f"{PARTIAL_PREFIX}{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex[:8]}{path.suffix[:16]}"
    try:
        yield path.with_name(name)
    finally:
        with suppress(OSError):
            _remove(path.with_name(name))


def _is_abandoned(path: Path) -> bool:
    if not (owner := _SCRATCH.match(path.name)):
        return False
    if owner[1] != _MACHINE or not owner[2]:
        return time.time() - path.stat().st_mtime > _ABANDONED_AFTER
    import psutil

    return not psutil.pid_exists(int(owner[2]))


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink()
