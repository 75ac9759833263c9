"""Kaggle's "Natural Language Processing with Disaster Tweets": its two files and a submission."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.locations import data_folder
from lstm_lab.errors import DataError
from lstm_lab.support.storage import atomic_file

DOWNLOAD_COMMAND = "kaggle competitions download -c nlp-getting-started"


def available(file: str = "train.csv") -> bool:
    """Whether Kaggle's train.csv, or its test.csv, is in place."""
    return _path(file).is_file()


def how_to_get() -> str:
    return (
        f"Run `{DOWNLOAD_COMMAND}` and unzip it into {data_folder() / 'disaster-tweets'} "
        "(LSTM_LAB_DATA names the folder above that one)."
    )


def read_train() -> pd.DataFrame:
    """The labelled tweets in the file's order: text, label."""
    rows = _read("train.csv", ["text", "target"])
    if odd := sorted(set(rows["target"]) - {"0", "1"}):
        raise DataError(f"{_path('train.csv')} has the target {odd[0]!r}, not 0 or 1. {how_to_get()}")
    return pd.DataFrame({"text": rows["text"], "label": rows["target"].astype(int)})


def read_test() -> pd.DataFrame:
    """The competition's unlabelled tweets in the file's order: id, text."""
    return _read("test.csv", ["id", "text"])


def write_submission(predictions: Any, path: str | Path) -> Path:
    """Write `id,target` from one predicted label, 0 or 1, for each row of `read_test()`."""
    ids, targets = read_test()["id"], np.asarray(predictions)
    if targets.shape != ids.shape:
        raise DataError(f"A submission needs {len(ids):,} labels in a flat list; got shape {targets.shape}.")
    if not np.isin(targets, [0, 1]).all():
        raise DataError("A submission holds the labels 0 and 1. Pass predicted labels, not probabilities.")
    with atomic_file(Path(path)) as scratch:
        pd.DataFrame({"id": ids, "target": targets.astype(int)}).to_csv(scratch, index=False)
    return Path(path)


def _path(file: str) -> Path:
    return data_folder() / "disaster-tweets" / file


def _read(file: str, columns: list[str]) -> pd.DataFrame:
    path = _path(file)
    if not available(file):
        raise DataError(f"disaster-tweets needs Kaggle's {file}, and {path} is missing. {how_to_get()}")
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            header, *records = [record for record in csv.reader(stream, strict=True) if record] or [[]]
    except (OSError, UnicodeError, csv.Error) as error:
        raise DataError(f"{path} is damaged or unreadable ({error}). {how_to_get()}") from error
    if not records or not set(columns) <= set(header):
        raise DataError(f"{path} has no rows with the columns {' and '.join(columns)}. {how_to_get()}")
    for number, record in enumerate(records, start=1):
        if len(record) != len(header):
            raise DataError(
                f"Row {number} of {path} has {len(record)} fields, not {len(header)}. {how_to_get()}"
            )
    return pd.DataFrame(records, columns=header)[columns]
