"""Checks what `fit` is given, and cuts it into training and validation rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from lstm_lab.data import holdout
from lstm_lab.errors import DataError
from lstm_lab.model.targets import Targets
from lstm_lab.text import as_texts
from lstm_lab.training.batches import Examples


def split_examples(
    texts: Any, labels: Any, sample_weight: Any, given: Any, fraction: float, seed: int
) -> tuple[np.ndarray, Examples, Examples]:
    """The classes, the training rows, and the validation rows: those `given`, or else a share of the rest."""
    texts = as_texts(texts)
    every = Examples(texts, as_labels(labels, len(texts)), _as_weights(sample_weight, len(texts)))
    if not every.weights.all():  # such a row must leave no trace, not even in the vocabulary
        every = every.take(np.flatnonzero(every.weights))
    targets = Targets.of(find_classes(every.classes))
    every = Examples(every.texts, targets.numbers(every.classes), every.weights / every.weights.mean())
    if given is None:
        kept, cut = holdout(every.texts, every.classes, fraction, seed) if fraction else (None, np.arange(0))
        return targets.classes, every if kept is None else every.take(kept), every.take(cut)
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise DataError("validation_data must be a pair: (texts, labels).")
    held = as_texts(given[0])
    numbers = targets.numbers(as_labels(given[1], len(held)))
    if held and (numbers < 0).all():
        raise DataError(f"No validation label is one of the training classes, {targets.classes.tolist()}.")
    return targets.classes, every, Examples(held, numbers, np.ones(len(held)))


def as_labels(labels: Any, count: int) -> np.ndarray:
    if labels is None:
        raise DataError("fit requires y to be passed, but the target y is None.")
    if isinstance(labels, str | bytes) or not (np.iterable(labels) or hasattr(labels, "__array__")):
        raise DataError(f"Expected a list of labels, not {labels!r:.40}.")
    # Through objects, or NumPy would turn the 1 in [1, "a"] into "1".
    values = np.asarray(labels) if hasattr(labels, "__array__") else np.array(list(labels), dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        values = values[:, 0]
    if values.shape != (count,):
        raise DataError(
            f"Expected one label for each of the {count} texts, not labels of shape {values.shape}."
        )
    if (missing := np.flatnonzero(pd.isna(values))).size:
        raise DataError(f"Label {missing[0]} (counting from 0) is missing (None or NaN).")
    return pd.Series(values).infer_objects().to_numpy()


def find_classes(labels: np.ndarray) -> np.ndarray:
    try:
        classes = np.sort(pd.unique(labels))
    except TypeError as error:
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise DataError(f"The labels mix {kinds}. Make them all one kind.") from error
    if (
        classes.dtype.kind == "f"
        and (odd := classes[~np.isfinite(classes) | (classes != classes.round())]).size
    ):
        raise DataError(
            f"Unknown label type: continuous. A label such as {odd[0]} looks like a quantity, and this model "
            "predicts classes. If these are classes, make them strings."
        )
    if len(classes) < 2:
        raise DataError(
            f"Training needs at least two classes, not one class: the labels hold {classes.tolist()}."
        )
    return classes


def _as_weights(given: Any, count: int) -> np.ndarray:
    try:
        weights = np.asarray(1.0 if given is None else given, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must hold numbers: {error}.") from error
    if weights.shape not in ((), (count,)):
        raise DataError(f"Expected a sample_weight for each of the {count} texts, not shape {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise DataError("Each sample_weight must be a number from 0, and not all weights may be zero.")
    return np.full(count, weights)
