"""What a trial needs of a fitted model. Our estimators offer it; any other classifier is wrapped."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lstm_lab.evaluation.answers import Answers, as_answers
from lstm_lab.model.targets import LabelSets


@runtime_checkable
class Contestant(Protocol):
    def reads_unlabelled(self) -> bool: ...

    def answer(self, texts: list[str]) -> Answers: ...

    def training_record(self) -> dict[str, Any]:
        """May hold a `history` by column, the `best_epoch`, the `engine` and a `blend`."""

    def loads_whole(self) -> bool:
        """Whether `load_model` gives back all that `save` was called on."""

    def save(self, folder: Path, *, with_encoder: bool) -> None: ...


def as_contestant(estimator: Any, columns: list[Any] | None = None) -> Contestant:
    """`columns` are the labels of the indicator matrix that another library's estimator learnt from."""
    return estimator if isinstance(estimator, Contestant) else _AnyClassifier(estimator, columns)


@dataclass(frozen=True)
class _AnyClassifier:
    estimator: Any
    columns: list[Any] | None

    def reads_unlabelled(self) -> bool:
        return False

    def answer(self, texts: list[str]) -> Answers:
        """`predict` is asked too: it may go by more than the highest score, as with a tuned threshold."""
        model = self.estimator
        classes = (
            np.array(self.columns, object) if self.columns else np.asarray(getattr(model, "classes_", ()))
        )
        labels = as_answers(model.predict(texts), classes)
        if self.columns:
            given = model.predict_proba(texts) if hasattr(model, "predict_proba") else None
            if getattr(given, "ndim", 0) != 2:  # some give a table for each label
                return Answers(labels, None, None, classes)
            return Answers(labels, LabelSets.over(classes).confidence(given), given, classes)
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
