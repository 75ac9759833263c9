"""Short hashes of a model's training texts, by which it recognises them later."""

from base64 import b64decode, b64encode

import numpy as np

from lstm_lab.data.keys import text_keys

_BYTES = 6  # of a key's eight; a million texts against a million then match by chance once in 280 tries
_KEPT = np.uint64(256**_BYTES - 1)


def marks_of(texts: list[str]) -> str:
    keys = np.unique(text_keys(texts) & _KEPT).astype("<u8")
    return b64encode(keys.view(np.uint8).reshape(-1, 8)[:, :_BYTES].tobytes()).decode()


def count_marked(marks: str | list[str], keys: np.ndarray) -> int:
    """How many of the `text_keys` are of marked texts. Formats 1 and 2 list the keys of a sample instead."""
    if isinstance(marks, list):
        return int(np.isin(keys, np.array([int(mark, 16) for mark in marks], np.uint64)).sum())
    known = np.pad(np.frombuffer(b64decode(marks), np.uint8).reshape(-1, _BYTES), ((0, 0), (0, 8 - _BYTES)))
    return int(np.isin(keys & _KEPT, known.view("<u8")).sum())
