"""Ranks labelled rows by what models that never saw them hold against their labels."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lstm_lab.data import NAMES, read
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.origins import with_origins
from lstm_lab.data.files.outputs import check_new, write_rows
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Source, path_of
from lstm_lab.data.named.catalogue import READERS
from lstm_lab.data.splits import fold_numbers
from lstm_lab.errors import DataError
from lstm_lab.estimators.predictor import Folder, Predictor
from lstm_lab.support.messages import announce
from lstm_lab.tasks.choosing import check_setting_names, chosen_model

_FOLDS, _FOLDS_OF_MANY, _MANY_ROWS = 4, 3, 50_000
_ROWS_AT_ONCE = 10_000


def audit(
    data: Source,
    out: Folder | None = None,
    *,
    text: Columns = None,
    label: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    multi_label: bool | None = None,
    seed: int = 0,
    model: str = "lstm",
    preset: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Every row, the most doubtful label first, under its line number and with its own columns.

    `suggested_label` is the answer of a model that learnt from the other rows, with its `confidence`.
    `label_probability` is what that model gives the row's own label. The other options are `train`'s.

    >>> audit("tickets.csv", "doubtful.xlsx").head(20)
    """
    check_setting_names(model, settings)
    estimator = chosen_model(model, preset, seed, {"validation_fraction": 0.05, **settings})
    if out is not None:
        check_new(out, overwrite, path_of(data))
    if isinstance(data, str) and data in NAMES:
        data = READERS[data]()[["text", "label"]]
    found = read(data, text=text, label=label, encoding=encoding, sheet=sheet, multi_label=multi_label)
    announce(*found.reading.announcements())
    rows, count = found.frame, _FOLDS if len(found.frame) < _MANY_ROWS else _FOLDS_OF_MANY
    folds, parts = fold_numbers(found.keys, rows["label"], count, seed), []
    for fold in range(count):
        others, own = rows[folds != fold], rows[folds == fold]
        if others["label"].nunique() < 2:
            raise DataError(f"{found.reading.source} has too few rows of a second class to be audited.")
        title = {"title": f"Fold {fold + 1} of {count}"} if model == "lstm" else {}
        fitted = clone(estimator).fit(others["text"], others["label"], **title)
        parts += [_judged(fitted, own[at : at + _ROWS_AT_ONCE]) for at in range(0, len(own), _ROWS_AT_ONCE)]
    ranked = pd.concat(parts).sort_index().sort_values("label_probability", kind="stable")
    table = with_origins(ranked, found.origins)
    if out is not None:
        write_rows(table, out)
    return table


def _judged(model: Predictor, rows: pd.DataFrame) -> pd.DataFrame:
    """Of several labels, given or withheld, the one that the model finds least likely counts."""
    answers, targets = model.answer(rows["text"].tolist()), model.model_.targets
    scores, marked = np.asarray(answers.scores), targets.encode(targets.numbers(rows["label"])) > 0
    own = (
        np.where(marked, scores, 1 - scores).min(axis=1) if targets.several else (scores * marked).sum(axis=1)
    )
    return rows.assign(suggested_label=answers.labels, confidence=answers.confidence, label_probability=own)
