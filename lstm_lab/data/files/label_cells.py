"""From a label column's cells to labels, and the count of those."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files import limits
from lstm_lab.data.files.columns import NoLabelColumn
from lstm_lab.data.files.labels import match_labels, settle_labels
from lstm_lab.data.files.several_labels import Parts
from lstm_lab.data.files.values import NUMBER, cell_text, counted, listing
from lstm_lab.errors import DataError
from lstm_lab.support.label_sets import as_tuples, class_order, flat

Merged = dict[Any, dict[str, int]]  # for each label that was spelt in another way too, the rows under each


def labels_of(cells: pd.Series, parts: Parts | None, classes: Sequence[Any]) -> tuple[pd.Series, Merged]:
    """With `parts`, a tuple for each cell. Labels are matched to `classes` if there are any."""
    codes, distinct = pd.factorize(cells)
    parted = [parts(cell) if parts else [cell_text(cell)] for cell in distinct.tolist()]
    counts: Counter[str] = Counter()
    for spellings, rows in zip(parted, np.bincount(codes).tolist(), strict=True):
        counts.update(dict.fromkeys(spellings, rows))
    settled, merged = settle_labels(counts)
    if classes:
        exact = set(map(str, classes))  # a model fitted in Python may tell "Pos" from "pos"
        matched = match_labels([each if each in exact else settled[each] for each in counts], classes)
        settled, merged = dict(zip(counts, matched.tolist(), strict=True)), {}
        for spelling, label in settled.items():
            merged.setdefault(label, {})[spelling] = counts[spelling]
        merged = {label: found for label, found in merged.items() if list(found) != [str(label)]}
    labels = [[settled[spelling] for spelling in spellings] for spellings in parted]
    return pd.Series(as_tuples(labels) if parts else [each[0] for each in labels]).iloc[codes].reset_index(
        drop=True
    ), merged


def gathered(labels: pd.Series, keys: np.ndarray) -> tuple[pd.Series, list[str]]:
    """Several labels, and remarks on them. Where no row has two, a text may have a row for each."""
    notes = []
    if labels.map(len).max() == 1 and pd.Index(keys).has_duplicates:
        by_text = defaultdict(set)
        for key, cell in zip(keys.tolist(), labels, strict=True):
            by_text[key].update(cell)
        labels = pd.Series(as_tuples(map(by_text.get, keys.tolist())))
        notes = ["Equal texts stand in a row for each label, so each such row gets them all."] * bool(
            labels.map(len).max() > 1
        )
    sizes = labels.map(len)
    many, none = counted(int((sizes > 1).sum()), "row"), int((sizes == 0).sum())
    return labels, [
        *notes,
        f"A text may have several labels: {many} with more than one, and {none:,} with none.",
    ]


def check_classes(
    source: str, column: str, classes: Sequence[Any], known: bool, judged: bool = False
) -> None:
    """`known` says that a model or another file supplies further classes."""
    if len(classes) > limits.CLASSES:
        raise DataError(
            f"{column!r} in {source} has more than {limits.CLASSES:,} different labels, "
            "which is the limit. Merge rare classes, or name another column with --label."
        )
    if len(classes) < 2 and not known:
        advice = (
            "learn accept against reject with --label answer"
            if judged
            else "name another column with --label"
        )
        raise DataError(
            f"{source} has only one class, {listing(classes)}, in {column!r}. "
            f"A classifier needs at least two: add rows, or {advice}."
        )


def check_labelled(source: str, classes: Sequence[Any], known: Sequence[Any]) -> None:
    if [*map(str, classes)] == ["-1"] and -1 not in known:
        raise NoLabelColumn(f"Every label in {source} is -1, which stands for none. Use a labelled split.")


def label_notes(
    classes: dict[Any, int], merged: dict[Any, Any], unseen: dict[Any, int], known: bool
) -> list[str]:
    notes = [
        f"Read the label{'s' * (len(found) > 1)} {listing(found)} as {each!r}."
        for each, found in merged.items()
    ]
    odd = [each for each in classes if not NUMBER.fullmatch(str(each))]
    if odd and not known and 10 * sum(classes[each] for each in odd) <= sum(classes.values()):
        notes.append(f"Most labels are numbers, but not {listing(odd)}; each of those is a class of its own.")
    if unseen:
        notes.append(f"Not seen in training, in {counted(sum(unseen.values()), 'row')}: {listing(unseen)}.")
    return notes


def tally(labels: pd.Series, keys: np.ndarray) -> dict[str, Any]:
    counts = flat(labels).value_counts().to_dict()
    pairs = pd.DataFrame({"key": keys, "label": pd.factorize(labels)[0]}).drop_duplicates()["key"]
    return {
        "rows": len(labels),
        "classes": {label: counts[label] for label in sorted(counts, key=class_order)},
        "repeats": len(keys) - pairs.nunique(),
        "conflicts": pairs[pairs.duplicated()].nunique(),
    }
