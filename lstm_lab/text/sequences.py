"""Rows of token ids, stored without padding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lstm_lab.errors import SettingError

PADDING, UNKNOWN = 0, 1


@dataclass(frozen=True, eq=False)
class Sequences:
    """Every row's ids end to end, and each row's length, which is at least 1."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self._starts[row] :][: self.lengths[row]]

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    @property
    def places(self) -> NDArray[np.int64]:
        """Each token's position in its row."""
        return np.arange(len(self.ids)) - np.repeat(self._starts, self.lengths)

    def __add__(self, other: "Sequences") -> "Sequences":
        return Sequences(np.concatenate([self.ids, other.ids]), np.concatenate([self.lengths, other.lengths]))

    def without(self, dropped: NDArray[np.bool_]) -> "Sequences":
        """Less the marked tokens. A row that would lose all of its tokens loses none."""
        emptied = np.logical_and.reduceat(dropped, self._starts)
        kept = ~dropped | np.repeat(emptied, self.lengths)
        return Sequences(self.ids[kept], np.add.reduceat(kept, self._starts, dtype=np.int32))

    def take(self, rows: np.ndarray) -> "Sequences":
        lengths = self.lengths[rows]
        shift = np.repeat(self._starts[rows] - (np.cumsum(lengths, dtype=np.int64) - lengths), lengths)
        return Sequences(self.ids[shift + np.arange(len(shift))], lengths)

    def padding_groups(self, most_cells: int, least_width: int = 1) -> Iterator[np.ndarray]:
        """Rows of like length, longest first, that fill at most `most_cells` once padded, or are alone."""
        order = np.argsort(-self.lengths, kind="stable")
        start = 0
        while start < len(order):
            count = max(1, most_cells // max(int(self.lengths[order[start]]), least_width))
            yield order[start : start + count]
            start += count

    def padded(self, width: int | None = None) -> NDArray[np.int32]:
        """A [rows, width] matrix with zeros on the right; by default as wide as the longest row."""
        longest = int(self.lengths.max(initial=1))
        if width is not None and width < longest:
            raise SettingError(f"A row of {longest} tokens does not fit a width of {width}: set max_length.")
        matrix = np.full((len(self), width or longest), PADDING, np.int32)
        matrix[np.arange(matrix.shape[1]) < self.lengths[:, None]] = self.ids
        return matrix
