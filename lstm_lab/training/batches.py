"""Labelled rows, what each counts for, and which are computed together."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstm_lab.model.targets import Targets
from lstm_lab.text import Sequences, Tokenizer


class Examples(NamedTuple):
    texts: list[str]
    classes: np.ndarray  # each row's class number; see Targets
    weights: np.ndarray  # each row's sample weight

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples([self.texts[row] for row in rows], self.classes[rows], self.weights[rows])

    def encoded(self, tokenizer: Tokenizer) -> "Rows":
        return Rows(tokenizer.encode(self.texts), self.classes, self.weights)


@dataclass(frozen=True, eq=False)
class Rows:
    """Examples as token ids."""

    sequences: Sequences
    classes: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.classes)

    def __add__(self, other: "Rows") -> "Rows":
        classes, weights = (
            np.concatenate([self.classes, other.classes]),
            np.append(self.weights, other.weights),
        )
        return Rows(self.sequences + other.sequences, classes, weights)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.sequences.take(rows), self.classes[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Job:
    """What one call of `fit` was given. Without a title, nothing is shown."""

    targets: Targets
    train: Examples
    held: Examples
    own_validation: bool  # whether `fit` cut the validation rows itself
    unlabelled: list[str]
    seed: int
    title: str | None
    checkpoint_dir: Path | None

    def for_helper(self, name: str) -> "Job":
        """The same rows, for a model that the main one draws on. The validation rows must stay unseen."""
        title, folder = (
            self.title and f"{self.title}, {name}",
            self.checkpoint_dir and self.checkpoint_dir / name,
        )
        return replace(self, own_validation=False, title=title, checkpoint_dir=folder)


def shuffled_batches(rows: int, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """A plain shuffle that depends on the seed and the epoch alone, so a resumed run repeats it.

    Sorting by length would be quicker to pad, but skews training where length tracks the label.
    """
    order = np.random.default_rng([seed, epoch]).permutation(rows)
    return np.split(order, range(batch_size, rows, batch_size))
