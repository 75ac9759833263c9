"""Labelled rows from a user's source, which may hold several splits."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files.columns import Column, Columns, NoLabelColumn, TrainedOn
from lstm_lab.data.files.label_cells import check_classes, label_notes, labels_of, tally
from lstm_lab.data.files.one_table import Labelled, Request, read_one
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Located, Source, split_sources
from lstm_lab.data.files.values import counted
from lstm_lab.support.label_sets import holds_sets


def read(
    source: Source,
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    trained_on: TrainedOn = None,
    classes: Iterable[Any] | None = None,
    multi_label: bool | None = None,
) -> Labelled:
    """The labelled rows of a file, a folder or a DataFrame, and how they were read. Nothing is printed.

    Columns go by name or by position from 1, and `text` may be several. To score a model, pass its `classes`
    and, as `trained_on`, the `reading.columns` of its training data: those columns are preferred, labels are
    mapped onto those classes, one class is enough, and a folder of splits gives only its last labelled split.
    `multi_label` settles whether a cell such as a|b is several labels.

    >>> print(read("tickets.csv", text=["subject", "body"]).reading)
    """
    request = Request(
        text, label, group, encoding, trained_on, () if classes is None else list(classes), multi_label
    )
    sources = split_sources(source, sheet)
    if len(sources) == 1:
        return read_one(sources["train"], request)
    if request.classes:
        return _last_labelled([located for split, located in sources.items() if split != "train"], request)
    return combined(str(source), *read_splits(sources, request, optional=sources.keys()))


def _last_labelled(held: list[Located], request: Request) -> Labelled:
    try:
        return read_one(held[-1], request)
    except NoLabelColumn:
        if len(held) == 1:
            raise NoLabelColumn(
                f"{held[0]} has no labels that the model knows. Name a labelled file."
            ) from None
    found = read_one(held[0], request)
    found.reading.notes.append(f"Skipped {held[-1]}, which has no labels.")
    return found


def read_splits(
    sources: Mapping[str, Located], request: Request, optional: Iterable[str], more: Sequence[Located] = ()
) -> tuple[dict[str, Labelled], list[str]]:
    """Each split read in the way of the first, and notes on `optional` ones that have no labels.

    `more` sources add to the training rows.
    """
    parts, notes = {"train": _read_joined([sources["train"], *more], request)}, []
    first, several = parts["train"].reading, holds_sets(parts["train"].frame["label"]) or request.several
    request = replace(request, trained_on=first.columns, classes=list(first.classes), several=several)
    for split in (split for split in ("validation", "test") if split in sources):
        try:
            parts[split] = read_one(sources[split], request)
        except NoLabelColumn:
            if split not in optional:
                raise
            notes.append(f"Skipped {sources[split]}, which has no labels.")
    return parts, notes


def _read_joined(sources: list[Located], request: Request) -> Labelled:
    """Each file has its own format and columns, and their labels are settled together."""
    if not sources[1:]:
        return read_one(sources[0], request)
    request = replace(request, is_part=True)
    found: dict[Located, Labelled] = {}
    for source in sources:  # in a file of one class, the label's column may not be evident
        with suppress(NoLabelColumn):
            found[source] = read_one(source, request)
            request = replace(request, trained_on=found[source].reading.columns)
    parts = [found.get(source) or read_one(source, request) for source in sources]
    several = any(holds_sets(part.frame["label"]) for part in parts)
    if several and not request.several:  # the others' blank and joined cells now mean something else
        return _read_joined(sources, replace(request, several=True))
    cells = pd.concat([part.frame["label"].astype(object) for part in parts], ignore_index=True)
    labels, merged = labels_of(cells, (lambda cell: [*map(str, cell)]) if several else None, ())
    for part, end in zip(parts, np.cumsum([len(part.frame) for part in parts]), strict=True):
        part.frame["label"] = labels[end - len(part.frame) : end].reset_index(drop=True)
    name = " and ".join(map(str, sources))
    named = {f"file {number}": part for number, part in enumerate(parts, start=1)}
    whole = combined(name, named, label_notes({}, merged, {}, True))
    check_classes(name, parts[0].reading.columns["label"], [*whole.reading.classes], known=False)
    if (across := whole.reading.conflicts - sum(part.reading.conflicts for part in parts)) > 0:
        whole.reading.notes.append(
            f"The files disagree on the label of {counted(across, 'text')}. All such rows are kept."
        )
    return replace(whole, origins=whole.origins[::-1])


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
    origins = [origin for part in reversed(list(parts.values())) for origin in part.origins]
    whole = replace(next(iter(splits.values())), source=name, notes=notes, splits=splits, unseen=unseen)
    return Labelled(frame, replace(whole, **totals, **tally(frame["label"], keys)), keys, origins)
