"""Run folders: `<store>/<key>/`, whose `run.json` lists a checksum for each of the run's other files."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from lstm_lab.errors import StorageError
from lstm_lab.experiments.run import Run, holds_model, stored_model, summaries
from lstm_lab.experiments.trial import FORMAT, RECORD, Outcome, record_checksum
from lstm_lab.support.messages import announce
from lstm_lab.support.storage import PARTIAL_PREFIX, atomic_file, keep_access

LOCKS = ".lstm-lab-locks"
KEY = re.compile("[0-9a-f]{24}")
SAFE_NAME = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*")


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None) -> "Store":
        default = Path(os.environ.get("LSTM_LAB_OUTPUT") or "outputs", "runs")
        return cls(Path(default if folder is None else folder).expanduser().absolute())

    def keys(self) -> list[str]:
        """Of finished and unfinished runs."""
        names = {path.name.removeprefix(PARTIAL_PREFIX) for path in self.root.glob("*")}
        return sorted(filter(KEY.fullmatch, names))

    def work(self, key: str) -> Path:
        """Where an unfinished run keeps its checkpoint."""
        return self.root / f"{PARTIAL_PREFIX}{key}"

    def find(self, key: str) -> dict[str, bytes] | None:
        """A run's files, if they are all there and whole."""
        with suppress(StorageError):
            return read_files(self.root / key)
        return None

    @contextmanager
    def locked(self, key: str, title: str | None = None) -> Iterator[None]:
        """Be alone with a run: wait for it under `title`, or else raise Timeout."""
        with ExitStack() as held:
            with self._writing():
                (self.root / LOCKS).mkdir(parents=True, exist_ok=True)
                lock = FileLock(self.root / LOCKS / key)
                with suppress(Timeout):
                    held.enter_context(lock.acquire(blocking=False))
                if not lock.is_locked and title is not None:
                    announce(f"Waiting for another process, which is training {title}.")
                    held.enter_context(lock.acquire())
            if not lock.is_locked:
                raise Timeout(lock.lock_file)
            yield

    def begin(self, key: str) -> Path:
        with self._writing():
            self.work(key).mkdir(exist_ok=True)
        return self.work(key)

    def save(self, key: str, files: dict[str, bytes]) -> None:
        """Everything is on disk before anything moves, so a full disk leaves an earlier run as it was."""
        staged = self.begin(key) / "staged"
        for name, content in files.items():
            with atomic_file(staged / name) as scratch:
                scratch.write_bytes(content)
        with self._writing():
            for name in files:
                (self.root / key / name).parent.mkdir(parents=True, exist_ok=True)
            for name in sorted(files, key=lambda name: name == RECORD):
                keep_access(self.root / key / name, staged / name)
                (staged / name).replace(self.root / key / name)
        self.discard_work(key)

    def discard_work(self, key: str) -> None:
        shutil.rmtree(self.work(key), ignore_errors=True)

    def remove(self, key: str) -> bool:
        """Delete the files that are still as lstm_lab wrote them; say whether there was a run."""
        folder, unfinished = self.root / key, self.work(key).exists()
        self.discard_work(key)
        try:
            checksums = _read_record(folder)[1]["files"]
        except StorageError:
            return unfinished
        with self._writing():
            for name, checksum in checksums.items():
                if (folder / name).is_file() and _checksum((folder / name).read_bytes()) == checksum:
                    (folder / name).unlink()
            (folder / RECORD).unlink()
        for parent in sorted({parent for name in checksums for parent in Path(name).parents}, reverse=True):
            with suppress(OSError):  # it holds something else
                (folder / parent).rmdir()
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = "Make room there, or pass another folder as store=, or store=False."
            raise StorageError(
                f"Cannot write runs to {self.root}: {error.strerror or error}. {fix}"
            ) from error


def read_files(folder: Path) -> dict[str, bytes]:
    content, record = _read_record(folder)
    files = {RECORD: content}
    for name, checksum in record["files"].items():
        with suppress(OSError):
            files[name] = (folder / name).read_bytes()
        if name not in files or _checksum(files[name]) != checksum:
            raise StorageError(f"{folder / name} is missing or damaged. Run the experiment again.")
    return files


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Open one run folder, as `list_runs` names them. Nothing in it is executed."""
    path = Path(folder).absolute()
    files = read_files(path)
    get_model = (lambda: stored_model(read_files(path))) if holds_model(files) else None
    return Run.of(Outcome.from_files(files, reused=True), folder=path, get_model=get_model)


def list_runs(store: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """The finished runs in `store` (by default `outputs/runs`), oldest first, indexed by key."""
    place, runs = Store.at(store), {}
    for key in filter(lambda key: (place.root / key).exists(), place.keys()):
        try:
            runs[key] = load_run(place.root / key)
        except StorageError as error:
            announce(f"Not listed: {error}")
    listing = summaries(list(runs.values())).set_axis(pd.Index(runs, name="key"))
    for column in ("estimator", "settings", "finished"):
        listing[column] = [run.record[column] for run in runs.values()]
    sizes = [[(place.root / key / name).stat().st_size for name in runs[key].record["files"]] for key in runs]
    listing["megabytes"] = [sum(size) / 1e6 for size in sizes]
    listing["folder"] = [str(run.folder) for run in runs.values()]
    return listing.sort_values("finished", kind="stable")


def clear_runs(store: str | os.PathLike[str] | None = None, keys: Iterable[str] | None = None) -> int:
    """Delete the runs with these `keys`, or all runs and checkpoints, and return how many went.

    Runs in training stay, and so does every file that lstm_lab did not write.
    """
    place, removed = Store.at(store), 0
    wanted = place.keys() if keys is None else [keys] if isinstance(keys, str) else list(keys)
    if unknown := set(wanted) - set(place.keys()):
        raise StorageError(f"{place.root} has no run {unknown.pop()!r}. Keys are the index of list_runs().")
    for key in wanted:
        with suppress(Timeout), place.locked(key):
            removed += place.remove(key)
    return removed


def _read_record(folder: Path) -> tuple[bytes, dict[str, Any]]:
    try:
        content = (folder / RECORD).read_bytes()
        record = json.loads(content)
        if record["format"] <= FORMAT:
            inside = all(map(SAFE_NAME.fullmatch, record["files"].keys()))
            if not inside or record["checksum"] != record_checksum(record):
                raise ValueError("the record was altered")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise StorageError(f"{folder / RECORD} is missing or damaged. Run the experiment again.") from error
    if record["format"] > FORMAT:
        raise StorageError(f"{folder} has run format {record['format']}. Upgrade lstm-lab to open it.")
    return content, record


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
