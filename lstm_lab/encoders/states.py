"""Tokens' states, in half precision, in a file that stays in memory only while it is small."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lstm_lab.data.locations import cache_folder
from lstm_lab.support.storage import writing
from lstm_lab.text import Sequences

_IN_MEMORY = 2**28  # bytes
_PART_TOKENS = 16_384


class StateFile:
    """Rows of a token's id and its state. `starts` says where a text's begin, by a digest of its ids."""

    def __init__(self, width: int) -> None:
        self.row = np.dtype([("token", np.int32), ("state", np.float16, (width,))])
        self.starts: dict[bytes, int] = {}
        self.size, self._lock = 0, threading.Lock()
        # Not in the folder for temporary files, which is often memory too.
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=str(cache_folder()))  # noqa: SIM115

    def reserve(self, rows: int) -> int:
        with self._lock, writing(cache_folder()):
            start, self.size = self.size, self.size + rows
            if self.size * self.row.itemsize > _IN_MEMORY:
                cache_folder().mkdir(parents=True, exist_ok=True)
                self._file.rollover()
        return start

    def write(self, starts: np.ndarray, pieces: Sequences, states: np.ndarray) -> None:
        rows = np.empty(len(states), self.row)
        rows["token"], rows["state"] = pieces.ids, states
        with self._lock, writing(cache_folder()):
            for start, part in zip(
                starts.tolist(), np.split(rows, np.cumsum(pieces.lengths)[:-1]), strict=True
            ):
                self._file.seek(start * self.row.itemsize)
                self._file.write(part.tobytes())

    def read(self, places: np.ndarray) -> np.ndarray:
        """Each stretch of nearby places is one read."""
        steps = np.diff(places)
        edges = [0, *(np.flatnonzero((steps < 0) | (steps > 8)) + 1).tolist(), len(places)]
        rows = np.empty(len(places), f"V{self.row.itemsize}")
        with self._lock:
            for first, end in pairwise(edges if len(places) else ()):
                start = int(places[first])
                self._file.seek(start * self.row.itemsize)
                content = self._file.read((int(places[end - 1]) - start + 1) * self.row.itemsize)
                rows[first:end] = np.frombuffer(content, rows.dtype)[places[first:end] - start]
        return rows.view(self.row)

    def __del__(self) -> None:
        self._file.close()


@dataclass(frozen=True, eq=False)
class States(Sequences):
    """Rows whose `ids` are places in a file of states."""

    file: StateFile

    @property
    def tokens(self) -> np.ndarray:
        return np.concatenate(
            [np.empty(0, np.int32), *(self.file.read(part.ids)["token"].copy() for part in self.parts())]
        )

    def vectors(self) -> np.ndarray:
        """[tokens, width]"""
        return self.file.read(self.ids)["state"].astype(np.float32)

    def means(self) -> np.ndarray:
        """[rows, width] each text's mean state."""
        parts = [
            np.add.reduceat(part.vectors(), part.starts) / part.lengths[:, None] for part in self.parts()
        ]
        return np.concatenate(parts, dtype=np.float32) if parts else self.vectors()

    def parts(self) -> Iterator["States"]:
        """The rows in order, so few at a time that their states need little memory."""
        ends = np.flatnonzero(np.diff(self.starts // _PART_TOKENS)) + 1
        return (self.take(rows) for rows in np.split(np.arange(len(self)), ends) if len(rows))

    def padded(self, width: int | None = None) -> np.ndarray:
        """[rows, steps, width] with zeros on the right."""
        steps, vectors = np.arange(self.lengths.max(initial=1)), self.vectors()
        padded = np.zeros((len(self), len(steps), vectors.shape[1]), np.float32)
        padded[steps < self.lengths[:, None]] = vectors
        return padded
