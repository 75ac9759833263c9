"""Labels of any kind, to class numbers and to JSON."""

from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError, StorageError

_SMALLEST_PROBABILITY = 1e-7  # as in Keras's losses


def as_labels(labels: Any, count: int) -> np.ndarray:
    if isinstance(labels, str | bytes) or not np.iterable(labels):
        raise DataError(f"Expected a list of labels, not {labels!r:.40}.")
    # Through objects, or NumPy would turn the 1 in [1, "a"] into "1".
    values = np.asarray(labels) if hasattr(labels, "__array__") else np.array(list(labels), dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (count,):
        raise DataError(
            f"Expected one label for each of the {count} texts, not labels of shape {values.shape}."
        )
    if (missing := np.flatnonzero(pd.isna(values))).size:
        raise DataError(f"Label {missing[0]} (counting from 0) is missing.")
    return pd.Series(values).infer_objects().to_numpy()


def find_classes(labels: np.ndarray) -> np.ndarray:
    try:
        classes = np.sort(pd.unique(labels))
    except TypeError as error:
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise DataError(f"The labels mix {kinds}. Make them all one kind.") from error
    if len(classes) < 2:
        raise DataError(f"Training needs at least two classes; the labels hold {classes.tolist()}.")
    return classes


def class_numbers(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, or -1."""
    return pd.Index(classes).get_indexer(labels)


def class_weights(rule: str | None, numbers: np.ndarray) -> np.ndarray:
    """Each class's weight in the loss, averaging 1 over the rows. `numbers` must hold every class."""
    counts = np.bincount(numbers)
    weights = counts ** -{None: 0.0, "sqrt": 0.5, "balanced": 1.0}[rule]
    return weights / np.average(weights, weights=counts)


def per_class(logits: np.ndarray) -> np.ndarray:
    """A column for each class, also where one logit stands for the second of two."""
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))


def classes_to_json(classes: np.ndarray) -> dict[str, Any]:
    values = (classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()
    if not all(isinstance(value, str | int | float) for value in values):
        raise StorageError(
            f"Labels of type {type(values[0]).__name__} cannot be saved. Use strings or numbers."
        )
    return {"values": values, "dtype": classes.dtype.str}


def classes_from_json(saved: dict[str, Any]) -> np.ndarray:
    return np.array(saved["values"], dtype=saved["dtype"])
