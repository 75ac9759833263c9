"""Rows of token ids, stored without padding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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
        return self.ids[self.starts[row] :][: self.lengths[row]]

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    @property
    def tokens(self) -> NDArray[np.int32]:
        """Each token's position in the vocabulary."""
        return self.ids

    @property
    def places(self) -> NDArray[np.int64]:
        """Each token's position in its row."""
        return np.arange(len(self.ids)) - np.repeat(self.starts, self.lengths)

    def __add__(self, other: Self) -> Self:
        return replace(
            self, ids=np.append(self.ids, other.ids), lengths=np.append(self.lengths, other.lengths)
        )

    def without(self, dropped: NDArray[np.bool_]) -> Self:
        """Less the marked tokens. A row that would lose all of its tokens loses none."""
        emptied = np.logical_and.reduceat(dropped, self.starts)
        kept = ~dropped | np.repeat(emptied, self.lengths)
        return replace(self, ids=self.ids[kept], lengths=np.add.reduceat(kept, self.starts, dtype=np.int32))

    def take(self, rows: np.ndarray) -> Self:
        lengths = self.lengths[rows]
        shift = np.repeat(self.starts[rows] - (np.cumsum(lengths, dtype=np.int64) - lengths), lengths)
        return replace(self, ids=self.ids[shift + np.arange(len(shift))], lengths=lengths)

    def padding_groups(self, most_cells: int, least_width: int = 1) -> Iterator[np.ndarray]:
        """Rows of like length, longest first, that fill at most `most_cells` once padded, or are alone."""
        order = np.argsort(-self.lengths, kind="stable")
        start = 0
        while start < len(order):
            count = max(1, most_cells // max(int(self.lengths[order[start]]), least_width))
            yield order[start : start + count]
            start += count

    def padded(self, width: int | None = None) -> np.ndarray:
        """A [rows, width] matrix with zeros on the right; by default as wide as the longest row."""
        longest = int(self.lengths.max(initial=1))
        if width is not None and width < longest:
            raise SettingError(f"A row of {longest} tokens does not fit a width of {width}: set max_length.")
        matrix = np.full((len(self), width or longest), PADDING, np.int32)
        matrix[np.arange(matrix.shape[1]) < self.lengths[:, None]] = self.ids
        return matrix
