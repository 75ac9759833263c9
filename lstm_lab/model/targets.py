"""What a model learns to answer: the classes, and all that follows from how its output stands for them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from lstm_lab.errors import SettingError, StorageError

_SMALLEST_PROBABILITY = 1e-7  # as in Keras's losses


class Measures(NamedTuple):
    loss: float
    accuracy: float
    macro_f1: float


@dataclass(frozen=True, eq=False)
class Targets:
    """One of `classes` for each text, through a softmax, or with one output a sigmoid for the second of two.

    A class's number is its position in `classes`, and -1 stands for any other label. Where a method takes
    `ops`, that is NumPy or anything like it, such as keras.ops.
    """

    classes: np.ndarray
    outputs: int

    @classmethod
    def of(cls, classes: np.ndarray, output: str = "auto") -> Self:
        if output == "sigmoid" and len(classes) > 2:
            raise SettingError(
                f"One sigmoid tells two classes apart, not {len(classes)}: use output='softmax'."
            )
        return cls(classes, len(classes) if output == "softmax" or len(classes) > 2 else 1)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def activation(self) -> str:
        return "sigmoid" if self._one_for_two else "softmax"

    @property
    def loss(self) -> str:
        """Its name in Keras."""
        return "binary_crossentropy" if self._one_for_two else "categorical_crossentropy"

    @property
    def _one_for_two(self) -> bool:
        return self.outputs == 1

    def numbers(self, labels: Any) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(labels)

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        """[rows, classes] the probabilities that would be right."""
        return (numbers[:, None] == np.arange(len(self))).astype(np.float32)

    def to_output(self, by_class: np.ndarray) -> np.ndarray:
        """The columns that the output layer has."""
        return by_class[..., -self.outputs :]

    def from_output(self, scores: Any, ops: Any = np) -> Any:
        """[rows, classes] probabilities from what an output layer gave."""
        return ops.concatenate([1 - scores, scores], axis=1) if scores.shape[1] < len(self) else scores

    def logits_by_class(self, logits: Any, ops: Any = np) -> Any:
        return ops.concatenate([logits * 0, logits], axis=1) if self._one_for_two else logits

    def probabilities(self, logits_by_class: np.ndarray) -> np.ndarray:
        odds = np.exp(logits_by_class - logits_by_class.max(axis=1, keepdims=True), dtype=np.float64)
        return odds / odds.sum(axis=1, keepdims=True)

    def decide(self, probabilities: Any, ops: Any = np) -> Any:
        """Each row's answer, as a class number."""
        return ops.argmax(probabilities, axis=1)

    def confidence(self, probabilities: Any, ops: Any = np) -> Any:
        return ops.max(probabilities, axis=1)

    def hits(self, wanted: Any, scores: Any, ops: Any = np) -> Any:
        """For two sets of the output layer's values, whether each row's answer is the same."""
        return ops.equal(*(self.decide(self.from_output(each, ops), ops) for each in (wanted, scores)))

    def measure(self, probabilities: np.ndarray, numbers: np.ndarray, weights: np.ndarray) -> Measures:
        of_truth = probabilities[np.arange(len(numbers)), numbers] * (numbers >= 0)
        decided = self.decide(probabilities)
        return Measures(
            float(np.average(-log_probabilities(of_truth), weights=weights)),
            float(np.average(decided == numbers, weights=weights)),
            float(np.nanmean(f1_by_class(numbers + 1, decided + 1, len(self) + 1, weights))),
        )

    def as_json(self) -> dict[str, Any]:
        values = (self.classes.astype(str) if self.classes.dtype.kind == "M" else self.classes).tolist()
        if not all(isinstance(value, str | int | float) for value in values):
            kind = type(values[0]).__name__
            raise StorageError(f"Labels of type {kind} cannot be saved. Use strings or numbers.")
        return {"values": values, "dtype": self.classes.dtype.str, "outputs": self.outputs}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(np.array(saved["values"], dtype=saved["dtype"]), saved["outputs"])


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))


def f1_by_class(truth: np.ndarray, decided: np.ndarray, n_classes: int, weights: np.ndarray) -> np.ndarray:
    """NaN for a class that neither occurs nor is predicted."""
    hits = np.bincount(truth, weights * (truth == decided), n_classes)
    mentions = np.bincount(truth, weights, n_classes) + np.bincount(decided, weights, n_classes)
    return 2 * hits / np.where(mentions > 0, mentions, np.nan)
