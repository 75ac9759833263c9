"""Where local copies of data sets and parsed corpora lie."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("LSTM_LAB_DATA") or "data").expanduser().absolute()


def cache_folder() -> Path:
    return Path(os.environ.get("LSTM_LAB_CACHE") or platformdirs.user_cache_dir("lstm-lab")).expanduser()
