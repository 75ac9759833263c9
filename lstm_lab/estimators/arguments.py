"""Checks what `fit` is given, and cuts it into training and validation rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from lstm_lab.data import holdout
from lstm_lab.errors import DataError
from lstm_lab.model.targets import LabelSets, Targets
from lstm_lab.support.label_sets import COLLECTIONS, as_tuples, flat, holds_sets, indicator, tuples_of
from lstm_lab.text import as_texts
from lstm_lab.training.batches import Examples


def split_examples(
    texts: Any, labels: Any, sample_weight: Any, given: Any, fraction: float, seed: int
) -> tuple[Targets, Examples, Examples]:
    """The targets, the training rows, and the validation rows: those `given`, or else a share of the rest."""
    texts, labels = as_texts(texts), [*labels] if isinstance(labels, Iterator) else labels
    form, columns = _form_of(labels)
    every = Examples(texts, as_labels(labels, len(texts), form), _as_weights(sample_weight, len(texts)))
    if not every.weights.all():  # such a row must leave no trace, not even in the vocabulary
        every = every.take(np.flatnonzero(every.weights))
    if form and columns is None:
        columns = find_classes(flat(pd.Series(every.classes)).to_numpy(), least=1)
    targets = Targets.of(find_classes(every.classes)) if columns is None else LabelSets.over(columns, form)
    strata = every.classes if form else targets.numbers(every.classes)
    every = Examples(every.texts, targets.numbers(every.classes), every.weights / every.weights.mean())
    if given is None:
        kept, cut = holdout(every.texts, strata, fraction, seed) if fraction else (None, np.arange(0))
        return targets, every if kept is None else every.take(kept), every.take(cut)
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise DataError("validation_data must be a pair: (texts, labels).")
    held = as_texts(given[0])
    numbers = numbers_of(targets, given[1], len(held))
    if held and not targets.known(numbers).any():
        raise DataError(f"No validation label is one of the training classes, {targets.classes.tolist()}.")
    return targets, every, Examples(held, numbers, np.ones(len(held)))


def numbers_of(targets: Targets, labels: Any, count: int) -> np.ndarray:
    """Further labels, which may come in another form than the first."""
    form, columns = _form_of(labels) if targets.several else ("", None)
    if form in ("matrix", "sparse") and columns is not None and len(columns) != len(targets):
        raise DataError(f"Expected a column for each of the {len(targets)} labels, not {len(columns)}.")
    sets = as_labels(labels, count, form or "list" * targets.several)
    return indicator(sets, columns) if form in ("matrix", "sparse") else targets.numbers(sets)  # type: ignore[arg-type]


def _form_of(labels: Any) -> tuple[str, np.ndarray | None]:
    """How several labels for a text are given, or "" for one; and a matrix's labels, column by column."""
    shape: Any = getattr(labels, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        if isinstance(labels, pd.DataFrame):
            return "frame", pd.Series(labels.columns).infer_objects().to_numpy()
        return "sparse" if sparse.issparse(labels) else "matrix", np.arange(shape[1])
    if len(shape) == 2 or not np.iterable(labels) or not holds_sets(labels):
        return "", None
    cells = [*labels]
    if all(isinstance(cell, list | tuple | np.ndarray) and len(cell) == len(cells[0]) for cell in cells):
        rows = np.array(cells, object)
        if rows.ndim == 2 and rows.shape[1] > 1 and all(each in (0, 1) for each in rows.flat):
            return "matrix", np.arange(rows.shape[1])
    return "set" if isinstance(cells[0], set | frozenset) else "list", None


def _as_sets(labels: Any, form: str) -> np.ndarray:
    if form in ("list", "set"):
        return as_tuples(labels)
    marks = labels.toarray() if form == "sparse" else np.array([*labels] if form == "matrix" else labels)
    if not np.isin(marks, (0, 1)).all():
        raise DataError(
            "A matrix of labels holds only 0 and 1, with a column for each label. Or pass lists of labels."
        )
    return tuples_of(marks.astype(bool), labels.columns if form == "frame" else np.arange(marks.shape[1]))


def as_labels(labels: Any, count: int, form: str = "") -> np.ndarray:
    """With a `form`, a tuple for each text."""
    if labels is None:
        raise DataError("fit requires y to be passed, but the target y is None.")
    if isinstance(labels, str | bytes) or not (np.iterable(labels) or hasattr(labels, "__array__")):
        raise DataError(f"Expected a list of labels, not {labels!r:.40}.")
    labels = _as_sets(labels, form) if form else labels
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
    if not form and values.dtype == object and not set(map(type, values)).isdisjoint(COLLECTIONS):
        raise DataError("Some texts have one label and others a list. Give every text a list, or none.")
    return pd.Series(values).infer_objects().to_numpy()


def find_classes(labels: np.ndarray, least: int = 2) -> np.ndarray:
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
    if len(classes) < least:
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
