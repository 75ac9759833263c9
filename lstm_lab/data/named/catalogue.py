"""The named data sets, split and ready to use."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from lstm_lab.data import kaggle
from lstm_lab.data.corpus import PUBLISHED_SUFFIX, Corpus
from lstm_lab.data.keys import KEY_COLUMN
from lstm_lab.data.named import imdb
from lstm_lab.data.named.cache import in_key_order
from lstm_lab.data.named.downloads import keras_imdb_rows
from lstm_lab.data.named.embedded import embedded_rows
from lstm_lab.data.splits import TEST_SHARE, holdout_by_key

_SENTIMENTS = {0: "negative", 1: "positive"}
_TWEET_KINDS = {0: "not disaster", 1: "disaster"}

# Each reader gives text, label and key, and is_test where the data set comes with a test half.
READERS: dict[str, Callable[[], pd.DataFrame]] = {
    "imdb": lambda: imdb.labelled_rows(imdb.local_copy()),
    "imdb-train-half": partial(embedded_rows, "imdb"),
    "movie-snippets": partial(embedded_rows, "rotten_tomatoes"),
    "keras-imdb": keras_imdb_rows,
    "disaster-tweets": lambda: in_key_order(kaggle.read_train()),
}
NAMES = tuple(READERS)


def load_named(name: str, seed: int, validation: float, published_split: bool) -> Corpus:
    """One of `NAMES`. A data set without a test half gives a fifth of its rows to one."""
    rows = _published_tweets() if published_split else READERS[name]()
    options: dict[str, Any] = {
        "display_names": _TWEET_KINDS if name == "disaster-tweets" else _SENTIMENTS,
        "official_test": "is_test" in rows and not published_split,
        "keep_twins": published_split,
    }
    if name == "imdb":
        options["read_unlabelled"] = partial(imdb.unlabelled_texts, imdb.local_copy())
    if "is_test" in rows:
        training_side, test = rows[~rows["is_test"]], rows[rows["is_test"]]
    else:
        training_side, test = _cut(rows, TEST_SHARE, seed)
    title = name + PUBLISHED_SUFFIX if published_split else name
    return Corpus(title, *_cut(training_side, validation, seed), test, **options)


def _published_tweets() -> pd.DataFrame:
    rows = kaggle.read_train()
    # Of Kaggle's 7,613 rows this leaves the study's first 6,090 for training.
    return in_key_order(rows.assign(is_test=rows.index >= int(len(rows) * (1 - TEST_SHARE))))


def _cut(rows: pd.DataFrame, share: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    kept, held = holdout_by_key(rows[KEY_COLUMN].to_numpy(), rows["label"], share, seed)
    return rows.iloc[kept], rows.iloc[held]
