"""Labelled rows from a user's source, which may hold several splits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files.columns import Column, Columns, NoLabelColumn, TrainedOn
from lstm_lab.data.files.one_table import Labelled, Request, read_one, tally
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Located, Source, split_sources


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
) -> Labelled:
    """The labelled rows of a file, a folder or a DataFrame, and how they were read. Nothing is printed.

    Columns go by name or by position from 1, and `text` may be several. To score a model, pass its `classes`
    and, as `trained_on`, the `reading.columns` of its training data: those columns are preferred, labels are
    mapped onto those classes, one class is enough, and a folder of splits gives only its last labelled split.

    >>> print(read("tickets.csv", text=["subject", "body"]).reading)
    """
    request = Request(text, label, group, encoding, trained_on, () if classes is None else list(classes))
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
    sources: Mapping[str, Located], request: Request, optional: Iterable[str]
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
    origins = [origin for part in reversed(list(parts.values())) for origin in part.origins]
    whole = replace(splits["train"], source=name, notes=notes, splits=splits, unseen=unseen)
    return Labelled(frame, replace(whole, **totals, **tally(frame["label"], keys)), keys, origins)
