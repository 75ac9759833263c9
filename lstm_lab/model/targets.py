"""What a model learns to answer: the classes, and all that follows from how its output stands for them."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from lstm_lab.errors import SettingError, StorageError
from lstm_lab.support.label_sets import indicator, tuples_of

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
    several: ClassVar[bool] = False

    @classmethod
    def of(cls, classes: np.ndarray, output: str = "auto") -> Self:
        if output == "sigmoid" and len(classes) > 2:
            raise SettingError(
                f"One sigmoid tells two classes apart, not {len(classes)}: use output='softmax'."
            )
        return cls(classes, len(classes) if output == "softmax" or len(classes) > 2 else 1)

    def with_output(self, output: str) -> "Targets":
        return self.of(self.classes, output)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def activation(self) -> str:
        return "sigmoid" if self._one_for_two else "softmax"

    @property
    def loss(self) -> str:
        """Its name in Keras."""
        return "binary_crossentropy" if self.activation == "sigmoid" else "categorical_crossentropy"

    @property
    def _one_for_two(self) -> bool:
        return self.outputs == 1

    def numbers(self, labels: Any) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(labels)

    def known(self, numbers: np.ndarray) -> np.ndarray:
        return numbers >= 0

    def labels(self, numbers: np.ndarray) -> np.ndarray:
        return self.classes[numbers]

    def as_given(self, labels: np.ndarray) -> Any:
        """In the form that `fit` got its own."""
        return labels

    def membership(self, numbers: np.ndarray) -> sparse.csr_array:
        """`encode`, sparse."""
        content = np.ones(len(numbers), np.float32), numbers, np.arange(len(numbers) + 1)
        return sparse.csr_array(content, (len(numbers), len(self)))

    def row_weights(self, numbers: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        return class_weights[numbers]

    def loss_weights(self, wanted: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        """What Keras's loss of each row is multiplied by."""
        return (wanted * class_weights).sum(axis=1)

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

    def logits_of(self, probabilities: np.ndarray) -> np.ndarray:
        """Logits by class that give these probabilities."""
        return log_probabilities(probabilities)

    def log_likelihoods(self, logits_by_class: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        shifted = logits_by_class - logits_by_class.max(axis=1, keepdims=True)
        return shifted[np.arange(len(numbers)), numbers] - np.log(np.exp(shifted).sum(axis=1))

    def log_odds(self, logits_by_class: np.ndarray, number: int) -> np.ndarray:
        return logits_by_class[:, number] - np.logaddexp.reduce(
            np.delete(logits_by_class, number, axis=1), axis=1
        )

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

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Targets":
        classes = np.array(saved["values"], dtype=saved["dtype"])
        if "thresholds" in saved:
            return LabelSets(classes, len(classes), saved["form"], np.array(saved["thresholds"], np.float32))
        return Targets(classes, saved["outputs"])


@dataclass(frozen=True, eq=False)
class LabelSets(Targets):
    """Any of `classes` for each text, through a sigmoid for each. A row's "number" is its truth values."""

    form: str  # "list", "set", "matrix", "sparse" or "frame"
    thresholds: np.ndarray  # a label is given from this probability on
    several: ClassVar[bool] = True

    @classmethod
    def over(cls, classes: np.ndarray, form: str = "list") -> Self:
        return cls(classes, len(classes), form, np.full(len(classes), 0.5, np.float32))

    def with_output(self, output: str) -> Targets:
        if output == "softmax":
            raise SettingError("A softmax gives each text one label. For several, leave output 'auto'.")
        return self

    @property
    def activation(self) -> str:
        return "sigmoid"

    @property
    def _one_for_two(self) -> bool:
        return False

    def numbers(self, labels: Any) -> np.ndarray:
        return indicator(labels, self.classes)

    def known(self, numbers: np.ndarray) -> np.ndarray:
        return np.ones(len(numbers), bool)

    def labels(self, numbers: np.ndarray) -> np.ndarray:
        return tuples_of(numbers, self.classes)

    def as_given(self, labels: np.ndarray) -> Any:
        if self.form in ("list", "set"):
            return [*map(list if self.form == "list" else set, labels)]
        marks = self.numbers(labels).astype(int)
        if self.form == "frame":
            return pd.DataFrame(marks, columns=self.classes)
        return sparse.csr_array(marks) if self.form == "sparse" else marks

    def membership(self, numbers: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(numbers).astype(np.float32)

    def row_weights(self, numbers: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        return np.ones(len(numbers))

    def loss_weights(self, wanted: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        return np.full(len(wanted), len(self))  # Keras takes the mean over the labels, and this is the sum

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        return numbers.astype(np.float32)

    def probabilities(self, logits_by_class: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-logits_by_class, 700), dtype=np.float64))

    def logits_of(self, probabilities: np.ndarray) -> np.ndarray:
        return log_probabilities(probabilities) - log_probabilities(1 - probabilities)

    def log_likelihoods(self, logits_by_class: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return (logits_by_class * numbers - np.logaddexp(0, logits_by_class)).sum(axis=1)

    def log_odds(self, logits_by_class: np.ndarray, number: int) -> np.ndarray:
        return logits_by_class[:, number]

    def decide(self, probabilities: Any, ops: Any = np) -> Any:
        return ops.greater_equal(probabilities, self.thresholds)

    def confidence(self, probabilities: Any, ops: Any = np) -> Any:
        """The chance that the whole answer is right, if the labels are independent."""
        return ops.prod(ops.where(self.decide(probabilities, ops), probabilities, 1 - probabilities), axis=1)

    def hits(self, wanted: Any, scores: Any, ops: Any = np) -> Any:
        return ops.all(super().hits(wanted, scores, ops), axis=1)

    def measure(self, probabilities: np.ndarray, numbers: np.ndarray, weights: np.ndarray) -> Measures:
        decided = self.decide(probabilities)
        return Measures(
            float(np.average(-self.log_likelihoods(self.logits_of(probabilities), numbers), weights=weights)),
            float(np.average((decided == numbers).all(axis=1), weights=weights)),
            f1_of_sets(numbers, decided, weights)[1],
        )

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"form": self.form, "thresholds": self.thresholds.tolist()}


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))


def f1_by_class(truth: np.ndarray, decided: np.ndarray, n_classes: int, weights: np.ndarray) -> np.ndarray:
    """NaN for a class that neither occurs nor is predicted."""
    hits = np.bincount(truth, weights * (truth == decided), n_classes)
    mentions = np.bincount(truth, weights, n_classes) + np.bincount(decided, weights, n_classes)
    return 2 * hits / np.where(mentions > 0, mentions, np.nan)


def f1_of_sets(truth: Any, decided: Any, weights: np.ndarray) -> tuple[float, float]:
    """Micro- and macro-F1 of [rows, labels] truth values, over the labels that occur or are given."""
    hits, mentions = weights @ (truth * decided), weights @ truth + weights @ decided
    if not mentions.any():
        return 1.0, 1.0
    return float(2 * hits.sum() / mentions.sum()), float(
        np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])
    )
