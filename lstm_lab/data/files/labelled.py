"""Labelled rows from a user's file, with an account of every row that was left out or changed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files import limits
from lstm_lab.data.files.columns import (
    Column,
    Columns,
    NoLabelColumn,
    Profile,
    TrainedOn,
    as_list,
    choose_label,
    choose_text,
    locate,
    wanted_names,
)
from lstm_lab.data.files.folders import split_paths
from lstm_lab.data.files.labels import class_order, match_labels, settle_labels
from lstm_lab.data.files.names import LABEL_NAMES
from lstm_lab.data.files.reading import Reading, form_of
from lstm_lab.data.files.sources import Source, open_table, path_of, readable
from lstm_lab.data.files.table import Table
from lstm_lab.data.files.texts import joined_texts, spelt
from lstm_lab.data.files.values import NUMBER, counted, folded, listing
from lstm_lab.data.keys import text_keys
from lstm_lab.errors import DataError

_SEVERAL = {list, tuple, set, dict, np.ndarray}


@dataclass(frozen=True, eq=False, repr=False)
class Labelled:
    """`frame` has the columns text, label and, if one was asked for, group. `keys` mark equal texts."""

    frame: pd.DataFrame
    reading: Reading
    keys: np.ndarray

    def __repr__(self) -> str:
        return repr(self.reading)


@dataclass(frozen=True)
class Request:
    text: Columns = None
    label: Column | None = None
    group: Column | None = None
    encoding: str | None = None
    trained_on: TrainedOn = None
    classes: Sequence[Any] = ()


def read(
    source: Source,
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    trained_on: TrainedOn = None,
    classes: Iterable[Any] | None = None,
) -> Labelled:
    """The labelled rows of a file, a folder or a DataFrame, and how they were read. Nothing is printed.

    Columns go by name or by position from 1, and `text` may be several. To score a model, pass its `classes`
    and, as `trained_on`, the `reading.columns` of its training data: those columns are preferred, labels are
    mapped onto those classes, one class is enough, and a folder of splits gives only its test split.

    >>> print(read("tickets.csv", text=["subject", "body"]).reading)
    """
    request = Request(text, label, group, encoding, trained_on, () if classes is None else list(classes))
    sources = split_sources(source)
    if len(sources) == 1 or request.classes:
        return read_one(list(sources.values())[-1], request)
    return combined(str(source), *read_splits(sources, request, optional=sources.keys()))


def split_sources(source: Source) -> dict[str, Source]:
    """The splits in a folder of them; any other source is all training data."""
    path = path_of(source)
    with readable(source):
        return {**(split_paths(path) if path else {})} or {"train": source}


def read_splits(
    sources: Mapping[str, Source], request: Request, optional: Iterable[str]
) -> tuple[dict[str, Labelled], list[str]]:
    """Each split read in the way of the first, and notes on `optional` ones that have no labels."""
    parts, notes = {"train": read_one(sources["train"], request)}, []
    first = parts["train"].reading
    request = replace(request, trained_on=first.columns, classes=list(first.classes))
    for split in (split for split in ("validation", "test") if split in sources):
        try:
            parts[split] = read_one(sources[split], request)
        except NoLabelColumn:
            if split not in optional:
                raise
            notes.append(f"Skipped {sources[split]}, which has no labels.")
    return parts, notes


def combined(name: str, parts: Mapping[str, Labelled], notes: list[str]) -> Labelled:
    """The splits as one, with an account that holds each split's own."""
    if len(parts) == 1:
        reading = parts["train"].reading
        return replace(parts["train"], reading=replace(reading, notes=[*reading.notes, *notes]))
    frame = pd.concat([part.frame for part in parts.values()], ignore_index=True)
    keys = np.concatenate([part.keys for part in parts.values()])
    splits = {split: part.reading for split, part in parts.items()}
    totals: dict[str, Any] = {
        count: sum(getattr(reading, count) for reading in splits.values())
        for count in ("empty_rows", "without_text", "without_label")
    }
    unseen = dict(sum((Counter(reading.unseen) for reading in splits.values()), Counter()))
    whole = replace(splits["train"], source=name, notes=notes, splits=splits, unseen=unseen)
    return Labelled(frame, replace(whole, **totals, **_tally(frame["label"], keys)), keys)


def read_one(source: Source, request: Request) -> Labelled:
    wanted = wanted_names(request.trained_on, request.text, request.label, request.group)
    with readable(source), ExitStack() as cleanup:
        table = open_table(source, request.encoding, wanted, True, cleanup)
        text = [locate(table, column, "--text") for column in as_list(request.text)]
        label = None if request.label is None else locate(table, request.label, "--label")
        group = None if request.group is None else locate(table, request.group, "--group")
        if label in text or (label is not None and label == group):
            raise DataError("The label column cannot also be a text or the group. Check --label.")
        numbers, columns, nested = _all_cells(table, label)

    blank = np.array([column.str.strip() == "" for column in columns])
    is_header = np.all([column == name for column, name in zip(columns, table.names, strict=True)], axis=0)
    is_empty = blank.all(axis=0)
    is_row = ~is_empty & ~is_header
    if not is_row.any():
        raise DataError(f"{table.name} has no rows.")
    profiles = [Profile(at, table.names[at], column[is_row]) for at, column in enumerate(columns)]
    free = [each for each in profiles if each.position not in (label, group)]
    text = text or choose_text(table, free, request.trained_on)
    if label is None:
        free = [each for each in free if each.position not in text]
        label = choose_label(table, free, request.trained_on, set(map(folded, request.classes)))
    if label in nested:
        raise DataError(
            f"{table.names[label]!r} in {table.unit} {nested[label]:,} of {table.name} holds a list or an "
            "object. Give each text one label, as a string or a number."
        )

    no_text = is_row & blank[text].all(axis=0)
    no_label = is_row & ~no_text & blank[label]
    kept = is_row & ~no_text & ~no_label
    if not kept.any():
        raise (NoLabelColumn if no_label.any() else DataError)(
            f"No row of {table.name} has both a text in {listing(table.names[at] for at in text)} and "
            f"a label in {table.names[label]!r}. Check --text and --label."
        )
    notes = list(table.notes)
    for rows, why in [(no_text, "without a text"), (no_label, "without a label"), (is_header, "of headings")]:
        if rows.any():
            first = f"{table.unit} {numbers[rows.argmax()]:,}"
            notes.append(f"Left out {counted(int(rows.sum()), 'row')} {why} (first: {first}).")

    texts = joined_texts(table, numbers, [columns[at] for at in text])[kept].reset_index(drop=True)
    labels, merged = _labels(table, label, columns[label][kept], request.classes)
    frame = pd.DataFrame({"text": texts, "label": labels})
    if group is not None:
        codes, names = pd.factorize(columns[group][kept])
        frame["group"] = spelt([*map(folded, names.tolist())]).array[codes]
    keys = text_keys(texts)
    tally = _tally(labels, keys)
    known = set(request.classes or tally["classes"])
    unseen = {each: count for each, count in tally["classes"].items() if each not in known}
    notes += [
        f"Read the label{'s' * (len(found) > 1)} {listing(found)} as {each!r}."
        for each, found in merged.items()
    ]
    odd = [each for each in tally["classes"] if not NUMBER.fullmatch(str(each))]
    if odd and not request.classes and 10 * sum(map(tally["classes"].get, odd)) <= len(labels):
        notes.append(f"Most labels are numbers, but not {listing(odd)}; each of those is a class of its own.")
    if unseen:
        notes.append(f"Not seen in training, in {counted(sum(unseen.values()), 'row')}: {listing(unseen)}.")
    reading = Reading(
        source=table.name,
        format=table.format,
        encoding=table.encoding,
        separator=table.separator,
        header=table.header,
        columns={
            "text": [table.names[at] for at in text],
            "label": table.names[label],
            "group": None if group is None else table.names[group],
        },
        other_columns=[name for at, name in enumerate(table.names) if at not in (*text, label, group)],
        empty_rows=int(is_empty.sum()),
        without_text=int(no_text.sum()),
        without_label=int(no_label.sum()),
        merged=merged,
        unseen=unseen,
        form=form_of(table),
        notes=notes,
        **tally,
    )
    return Labelled(frame, reading, keys)


def _all_cells(table: Table, label: int | None) -> tuple[np.ndarray, list[pd.Series], dict[int, int]]:
    """Every row's number, every column as text, and where each column first holds several values."""
    if label is None:
        label = next((at for at, name in enumerate(table.names) if folded(name) in LABEL_NAMES[0]), None)
    numbers, pieces, classes = [], [], set[str]()
    nested: dict[int, int] = {}
    for chunk in table.chunks():
        for at, cells in enumerate(chunk.columns):
            if at not in nested and not _SEVERAL.isdisjoint(map(type, cells)):
                rows = zip(chunk.numbers, cells, strict=True)
                nested[at] = next(number for number, cell in rows if type(cell) in _SEVERAL)
        numbers.append(np.array(chunk.numbers))
        pieces.append([*map(spelt, chunk.columns)])
        if label is not None:  # too many classes are refused without reading to the end
            classes.update(filter(None, map(folded, pieces[-1][label].unique().tolist())))
            _check_class_count(table, label, len(classes) - 1)  # one may be a repeated heading
    if not numbers or not table.names:
        raise DataError(f"{table.name} has no rows.")
    columns = [pd.concat(column, ignore_index=True) for column in zip(*pieces, strict=True)]
    return np.concatenate(numbers), columns, nested


def _labels(
    table: Table, position: int, cells: pd.Series, classes: Sequence[Any]
) -> tuple[pd.Series, dict[Any, dict[str, int]]]:
    codes, spellings = pd.factorize(cells)
    counts = dict(zip(spellings.tolist(), np.bincount(codes).tolist(), strict=True))
    settled, merged = settle_labels(counts)
    distinct = set(settled.values())
    _check_class_count(table, position, len(distinct))
    if len(distinct) == 1 and not classes:
        raise DataError(
            f"{table.name} has only one class, {listing(distinct)}, in {table.names[position]!r}. "
            "A classifier needs at least two: add rows, or name another column with --label."
        )
    labels = pd.Series([settled[spelling] for spelling in counts])
    if classes:
        exact = set(map(str, classes))  # a model fitted in Python may tell "Pos" from "pos"
        labels = match_labels([each if each in exact else settled[each] for each in counts], classes)
        merged = {}
        for (spelling, count), label in zip(counts.items(), labels.tolist(), strict=True):
            merged.setdefault(label, {})[spelling] = count
        merged = {label: found for label, found in merged.items() if list(found) != [str(label)]}
    return labels.iloc[codes].reset_index(drop=True), merged


def _check_class_count(table: Table, position: int, count: int) -> None:
    if count > limits.CLASSES:
        raise DataError(
            f"{table.names[position]!r} in {table.name} has more than {limits.CLASSES:,} different labels, "
            "which is the limit. Merge rare classes, or name another column with --label."
        )


def _tally(labels: pd.Series, keys: np.ndarray) -> dict[str, Any]:
    counts = labels.value_counts().to_dict()
    pairs = pd.DataFrame({"key": keys, "label": pd.factorize(labels)[0]}).drop_duplicates()["key"]
    return {
        "rows": len(labels),
        "classes": {label: counts[label] for label in sorted(counts, key=class_order)},
        "repeats": len(keys) - pairs.nunique(),
        "conflicts": pairs[pairs.duplicated()].nunique(),
    }
