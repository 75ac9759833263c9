"""Labelled rows, what each counts for, and which are computed together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.errors import SettingError
from lstm_lab.model.targets import Targets
from lstm_lab.text import Sequences, Tokenizer


class Examples(NamedTuple):
    texts: list[str]
    classes: np.ndarray  # each row's class number; -1 for a class that training does not have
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
        classes, weights = np.append(self.classes, other.classes), np.append(self.weights, other.weights)
        return Rows(self.sequences + other.sequences, classes, weights)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.sequences.take(rows), self.classes[rows], self.weights[rows])


def class_weights(rule: str | Mapping[Any, float] | None, targets: Targets, train: Examples) -> np.ndarray:
    """Each class's weight in the loss. Those from a named rule average 1 over the rows."""
    if isinstance(rule, Mapping):
        labels = targets.classes.tolist()
        # As in scikit-learn, a stray label is a mistake only where it may be meant for one without a weight.
        if (stray := rule.keys() - labels) and set(labels) - rule.keys():
            raise SettingError(f"class_weight names {stray.pop()!r}, which is not among {labels!r:.200}.")
        return np.array([rule.get(label, 1.0) for label in labels])
    counts = np.bincount(train.classes, train.weights)
    weights = counts ** -{None: 0.0, "sqrt": 0.5, "balanced": 1.0}[rule]
    return weights / np.average(weights, weights=counts)


def shuffled_batches(rows: int, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """A plain shuffle that depends on the seed and the epoch alone, so a resumed run repeats it.

    Sorting by length would be quicker to pad, but skews training where length tracks the label.
    """
    order = np.random.default_rng([seed, epoch]).permutation(rows)
    return np.split(order, range(batch_size, rows, batch_size))
