"""What a trial needs of a fitted model. Our estimators offer it; any other classifier is wrapped."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lstm_lab.evaluation.answers import Answers


@runtime_checkable
class Contestant(Protocol):
    def reads_unlabelled(self) -> bool: ...

    def answer(self, texts: list[str]) -> Answers: ...

    def training_record(self) -> dict[str, Any]:
        """May hold a `history` by column, the `best_epoch`, the `engine` and a `blend`."""

    def loads_whole(self) -> bool:
        """Whether `load_model` gives back all that `save` was called on."""

    def save(self, folder: Path, *, with_encoder: bool) -> None: ...


def as_contestant(estimator: Any) -> Contestant:
    return estimator if isinstance(estimator, Contestant) else _AnyClassifier(estimator)


@dataclass(frozen=True)
class _AnyClassifier:
    estimator: Any

    def reads_unlabelled(self) -> bool:
        return False

    def answer(self, texts: list[str]) -> Answers:
        """`predict` is asked too: it may go by more than the highest score, as with a tuned threshold."""
        model = self.estimator
        labels, classes = np.asarray(model.predict(texts)), np.asarray(getattr(model, "classes_", ()))
        if hasattr(model, "predict_proba"):
            probabilities = np.asarray(model.predict_proba(texts), dtype=float)
            return Answers(labels, probabilities.max(axis=1), probabilities, classes)
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(texts), dtype=float)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            return Answers(labels, None, scores, classes, "score")
        return Answers(labels, None, None, classes)

    def training_record(self) -> dict[str, Any]:
        return {}

    def loads_whole(self) -> bool:
        return False

    def save(self, folder: Path, *, with_encoder: bool) -> None:
        raise TypeError(f"A {type(self.estimator).__name__} cannot be saved without pickle.")
