"""What the network and the baseline share as scikit-learn estimators of raw strings."""

import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lstm_lab.data import holdout
from lstm_lab.errors import DataError, SettingError
from lstm_lab.evaluation.effects import Explanation, word_effects
from lstm_lab.text import as_texts
from lstm_lab.training import labels as labelling

Folder = str | os.PathLike[str]


class TextModel(ClassifierMixin, BaseEstimator):
    """`source_` is what `lstm_lab.train` noted about the data, such as its columns; after `fit`, nothing."""

    classes_: np.ndarray
    source_: dict[str, Any]

    def predict_proba(self, texts: Any) -> np.ndarray:
        raise NotImplementedError

    def save(self, folder: Folder, *, overwrite: bool = False) -> None:
        raise NotImplementedError

    def predict(self, texts: Any) -> np.ndarray:
        winners = self.predict_proba(texts).argmax(axis=1)
        return self.classes_[winners]

    def explain(self, text: str, label: Any = None) -> Explanation:
        """Each word's effect on the prediction for one text, or on the probability of another `label`.

        >>> model.explain("Not a dull moment.").words
        """
        check_is_fitted(self, "classes_")
        labels = self.classes_.tolist()
        if not isinstance(text, str):
            raise DataError(f"explain takes one string, not {type(text).__name__}.")
        if label is not None and label not in labels:
            raise SettingError(f"{label!r} is not one of the model's labels, {labels!r:.200}.")
        return word_effects(self.predict_proba, labels, text, label, getattr(self, "keep", "start"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def split_rows(
    texts: Any, labels: Any, given: Any, fraction: float, seed: int
) -> tuple[np.ndarray, list[tuple[list[str], np.ndarray]]]:
    """The classes, then the texts and class numbers of the training rows and of the validation rows."""
    texts = as_texts(texts)
    labels = labelling.as_labels(labels, len(texts))
    classes = labelling.find_classes(labels)
    numbers = labelling.class_numbers(labels, classes)
    if given is None:
        sides = holdout(texts, numbers, fraction, seed) if fraction else (np.arange(len(texts)), np.arange(0))
        return classes, [([texts[row] for row in rows], numbers[rows]) for rows in sides]
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise DataError("validation_data must be a pair: (texts, labels).")
    held = as_texts(given[0])
    held_numbers = labelling.class_numbers(labelling.as_labels(given[1], len(held)), classes)
    if held and (held_numbers < 0).all():
        raise DataError(f"No validation label is one of the training classes, {classes.tolist()}.")
    return classes, [(texts, numbers), (held, held_numbers)]
