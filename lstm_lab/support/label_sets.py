"""Several labels for a text. In a table, each cell is then a sorted tuple."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def class_order(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def holds_sets(labels: Any) -> bool:
    return isinstance(next(iter(labels), None), COLLECTIONS)


def as_tuples(cells: Iterable[Any]) -> np.ndarray:
    def ordered(row: int, cell: Any) -> tuple[Any, ...]:
        members = cell.tolist() if isinstance(cell, np.ndarray) else cell
        if not isinstance(members, COLLECTIONS) or not all(
            np.isscalar(each) and each == each for each in members
        ):
            raise DataError(
                f"Label {row} (counting from 0) is {cell!r:.40}, but others are lists of labels. Give every "
                "text a list of plain labels, which may be empty."
            )
        plain = {each.item() if isinstance(each, np.generic) else each for each in members}
        return tuple(sorted(plain, key=class_order))

    return np.fromiter((ordered(*each) for each in enumerate(cells)), object)


def flat(labels: pd.Series) -> pd.Series:
    """Each mention of a label, whether rows have one or several."""
    return pd.Series([*chain.from_iterable(labels)]) if holds_sets(labels) else labels


def indicator(sets: Any, classes: Sequence[Any] | np.ndarray) -> np.ndarray:
    """[rows, classes] which labels each row has. Others are left out."""
    columns = pd.Index(classes, dtype=object).get_indexer(
        pd.Index([*chain.from_iterable(sets)], dtype=object)
    )
    rows = np.repeat(np.arange(len(sets)), np.fromiter(map(len, sets), int))
    marks = np.zeros((len(sets), len(classes)), bool)
    marks[rows[columns >= 0], columns[columns >= 0]] = True
    return marks


def tuples_of(marks: np.ndarray, classes: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Undo `indicator`."""
    named = np.array(classes, object)[marks.nonzero()[1]].tolist()
    ends = np.cumsum(marks.sum(axis=1)).tolist()
    return np.fromiter(
        (tuple(named[start:end]) for start, end in zip([0, *ends], ends, strict=False)), object
    )
