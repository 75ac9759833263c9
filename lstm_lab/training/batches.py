"""Which rows are computed together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lstm_lab.text import Sequences


class Rows(NamedTuple):
    sequences: Sequences
    classes: np.ndarray  # each row's class number; -1 for a class that training does not have


def shuffled_batches(rows: int, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """A plain shuffle that depends on the seed and the epoch alone, so a resumed run repeats it.

    Sorting by length would be quicker to pad, but skews training where length tracks the label.
    """
    order = np.random.default_rng([seed, epoch]).permutation(rows)
    return np.split(order, range(batch_size, rows, batch_size))


def padding_groups(lengths: np.ndarray, most_cells: int) -> Iterator[np.ndarray]:
    """Rows of like length, longest first, that fill at most `most_cells` once padded, or are alone."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        count = max(1, most_cells // int(lengths[order[start]]))
        yield order[start : start + count]
        start += count
