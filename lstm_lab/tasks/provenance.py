"""What a saved model remembers of its training data: the columns, and enough to recognise its rows."""

from typing import Any

import numpy as np

from lstm_lab.data import Corpus, text_keys

_MARKS = 32
_CANDIDATES = 10_000


def describe_source(corpus: Corpus) -> dict[str, Any]:
    """The marks are hashes of a few training texts. The smallest hashes are a random sample of them."""
    texts = corpus.train["text"]
    keys = np.unique(text_keys(texts.iloc[:: len(texts) // _CANDIDATES + 1]))[:_MARKS]
    return {
        "columns": corpus.reading.columns if corpus.reading else None,
        "marks": [f"{key:016x}" for key in keys.tolist()],
    }


def marks_among(source: dict[str, Any], keys: np.ndarray) -> int:
    marks = np.array([int(mark, 16) for mark in source.get("marks", [])], dtype=np.uint64)
    return int(np.isin(marks, keys).sum())
