"""Score a saved model, apply it and export it."""

import os
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data import NAMES, load, open_unlabelled, read, write_predictions
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.outputs import check_new, write_rows
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import STANDARD_STREAM, Source, path_of
from lstm_lab.data.files.values import counted
from lstm_lab.data.marks import count_marked
from lstm_lab.errors import SettingError
from lstm_lab.estimators.predictor import ExportFormat, Folder, Predictor
from lstm_lab.evaluation.scores import Scores, best_classes
from lstm_lab.support.messages import announce
from lstm_lab.support.progress import live_bar
from lstm_lab.tasks.receipts import check_replaceable, leave_receipt
from lstm_lab.threads import one_ahead


def evaluate(
    model: Predictor | Folder,
    data: Source,
    *,
    text: Columns = None,
    label: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    multi_label: bool | None = None,
    errors: Folder | None = None,
    overwrite: bool = False,
) -> Scores:
    """Score a model, or a saved one, on every labelled row of `data`; of a named data set, its test split.

    The wrong rows go to the file `errors`, surest first.

    >>> evaluate("model", "checked.csv").accuracy
    """
    model = _opened(model)
    if multi_label is not None and multi_label != model.several_labels_:
        raise SettingError(
            f"This model gives {'one label' if multi_label else 'several labels'} for a text. Leave out "
            "multi_label."
        )
    if errors is not None:
        check_new(errors, overwrite, path_of(data))
    if isinstance(data, str) and data in NAMES:
        data = load(data).test
    trained_on = model.source_.get("columns")
    rows = read(
        data,
        text=text,
        label=label,
        encoding=encoding,
        sheet=sheet,
        trained_on=trained_on,
        classes=model.classes_,
        multi_label=model.several_labels_ or multi_label,
    )
    announce(*rows.reading.announcements())
    marks = model.source_.get("marks", [])
    if found := count_marked(marks, rows.keys):
        count = f"{'At least ' * isinstance(marks, list)}{found:,} of these {len(rows.keys):,} rows"
        announce(f"{count} have a text that the model was trained on, which flatters its scores.")
    scores = replace(Scores.of(model, rows.frame), origins=rows.origins, trained_rows=found)
    if errors is not None:
        write_rows(scores.errors(None), errors)
    return scores


def predict(
    model: Predictor | Folder,
    data: Source,
    out: Folder | None = None,
    *,
    text: Columns = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    top: int | None = None,
    overwrite: bool = False,
) -> pd.DataFrame | None:
    """Each row's own columns, then `prediction`, `confidence` and `probability_<label>` for each class.

    `top` gives that many of the likeliest labels in place of every probability. A model with a target
    accuracy adds `needs_person`.
    With `out`, a file or "-" for standard output, rows are written as they come and nothing is returned.
    Unchanged predictions for the same file are replaced, and anything else only with `overwrite`.

    >>> predict("model", "new.csv", "predictions.csv")
    """
    if top is not None and (not isinstance(top, Integral) or top < 1):
        raise SettingError(f"--top is a whole number from 1, not {top!r}.")
    file = None if out is None or str(out) == STANDARD_STREAM else Path(out).expanduser()
    source = path_of(data) if isinstance(data, str | os.PathLike) and sheet is None else None
    if file and not overwrite:
        check_replaceable(file, source)
    model = _opened(model)
    with open_unlabelled(
        data, text=text, encoding=encoding, sheet=sheet, trained_on=model.source_.get("columns")
    ) as rows:
        announce(*rows.announcements())
        if out is None:
            parts = [[rows.frame(chunk), pd.DataFrame(_answers(model, chunk.texts, top))] for chunk in rows]
            table = pd.concat([pd.concat(part, axis=1) for part in parts], ignore_index=True)
            return table.set_axis(data.index) if isinstance(data, pd.DataFrame | pd.Series) else table
        title = "Predicting" if file else None
        with write_predictions(out, rows) as write, live_bar(title, len(rows)) as bar:
            for chunk, answers in one_ahead(lambda chunk: _answers(model, chunk.texts, top), rows):
                write(chunk, answers)
                bar.update(len(chunk))
    if file:
        leave_receipt(file, source)
        announce(f"Wrote the predictions for {counted(len(rows), 'row')} to {file}.")
    return None


def export(
    model: Predictor | Folder, out: Folder, *, format: ExportFormat = "savedmodel", overwrite: bool = False
) -> None:
    """Write a folder that answers raw strings with TensorFlow alone, or with onnxruntime and tokenizers.

    >>> export("model", "served", format="onnx")
    """
    _opened(model).export(out, format=format, overwrite=overwrite)


def _opened(model: Predictor | Folder) -> Predictor:
    if isinstance(model, str | os.PathLike):
        return Predictor.load(model)
    if not isinstance(model, Predictor) or not hasattr(model, "model_"):
        raise SettingError(
            "Pass a saved model's folder, or a TextClassifier or BaselineClassifier after its fit."
        )
    return model


def _answers(model: Predictor, texts: list[str], top: int | None) -> dict[str, Any]:
    answers = model.answer(texts)
    scores = np.asarray(answers.scores)
    labels = [[*map(str, each)] for each in answers.labels] if model.several_labels_ else answers.labels
    columns = {"prediction": labels, "confidence": answers.confidence}
    if answers.needs_person is not None:
        columns["needs_person"] = answers.needs_person
    if top is None:
        return columns | {
            f"probability_{label}": each for label, each in zip(answers.classes, scores.T, strict=True)
        }
    for place, best in enumerate(best_classes(scores, top).T, start=1):
        columns[f"top_{place}"] = answers.classes[best]
        columns[f"top_{place}_probability"] = scores[np.arange(len(best)), best]
    return columns
