"""The named data sets, split and ready to use."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

import pandas as pd

from lstm_lab.data import imdb, kaggle
from lstm_lab.data.cache import in_key_order
from lstm_lab.data.corpus import PUBLISHED_SUFFIX, Corpus
from lstm_lab.data.downloads import keras_imdb_rows
from lstm_lab.data.embedded import embedded_rows
from lstm_lab.data.keys import KEY_COLUMN
from lstm_lab.data.splits import holdout_by_key
from lstm_lab.errors import DataError, SettingError

TEST_SHARE = 0.2
_SENTIMENTS = {0: "negative", 1: "positive"}
_TWEET_KINDS = {0: "not disaster", 1: "disaster"}

# Each reader gives text, label and key, and is_test where the data set comes with a test half.
_READERS: dict[str, Callable[[], pd.DataFrame]] = {
    "imdb": lambda: imdb.labelled_rows(imdb.local_copy()),
    "imdb-train-half": partial(embedded_rows, "imdb"),
    "movie-snippets": partial(embedded_rows, "rotten_tomatoes"),
    "keras-imdb": keras_imdb_rows,
    "disaster-tweets": lambda: in_key_order(kaggle.read_train()),
}
NAMES = tuple(_READERS)


def load(name: str, *, seed: int = 0, validation: float = 0.12, published_split: bool = False) -> Corpus:
    """One of `NAMES`, with `validation` as the share of the training side that is held out to choose models.

    A data set without a test half gives a fifth of its rows to one. For "disaster-tweets",
    `published_split=True` tests on the file's last fifth instead, as the study did, repeats and all.

    >>> corpus = load("movie-snippets", seed=1)
    """
    if name not in NAMES:
        hint = "".join(
            f" Did you mean {match!r}?" for match in get_close_matches(str(name).lower(), NAMES, 1)
        )
        raise DataError(f"No data set is called {name!r}.{hint} The names are {', '.join(NAMES)}.")
    if published_split and name != "disaster-tweets":
        raise SettingError(f"Only disaster-tweets has a published split; load {name!r} without it.")
    rows = _published_tweets() if published_split else _READERS[name]()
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
