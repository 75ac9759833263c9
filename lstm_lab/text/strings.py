"""Accepts texts in whatever container they come, and hands them on in chunks."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np

from lstm_lab.errors import DataError, NothingToLearn

_CHUNK_CHARACTERS, _FEWEST_CHARACTERS = 1_000_000, 60_000


def as_texts(texts: Any) -> list[str]:
    """A list of strings from a list, array, Series, one-column table or iterator."""
    if isinstance(texts, str | bytes):
        raise DataError("Expected a list of texts and got one string. Put it in a list: [text].")
    if not isinstance(texts, Iterable) or isinstance(texts, Mapping | Set):
        raise DataError(f"Expected a list of texts, not {type(texts).__name__}.")
    values: Any = texts
    if getattr(values, "ndim", 1) == 2:
        if values.shape[1] != 1:
            raise DataError(
                f"Expected one column of texts, not {values.shape[1]}. Pass the text column alone."
            )
        values = getattr(values, "iloc", values)[:, 0]
    listed = values.tolist() if hasattr(values, "tolist") else list(values)
    for position, text in enumerate(listed if set(map(type, listed)) - {str} else ()):
        if not isinstance(text, str):
            raise DataError(f"Text {position} (counting from 0) is {text!r:.40}, not a string.")
    return listed


def in_chunks(texts: list[str], threads: int = 1) -> Iterator[list[str]]:
    """At most a million characters or so at a time, and in equal shares for the threads where that pays."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    total = int(ends[-1]) + 1 if texts else 1
    count = -(-total // (_CHUNK_CHARACTERS * threads)) * min(threads, total // _FEWEST_CHARACTERS + 1)
    for start, end in pairwise(
        [0, *(np.flatnonzero(np.diff(ends * count // total)) + 1).tolist(), len(texts)]
    ):
        yield texts[start:end]


def nothing_to_learn(texts: list[str], cause: str) -> DataError:
    """For texts that cleaning leaves empty."""
    if 2 * sum("://" in text or "www." in text for text in texts) > len(texts):
        advice = (
            "The texts are links, which are removed: keep them with -p strip_urls false (strip_urls=False)."
        )
    else:
        advice = "Check the text column."
    return NothingToLearn(f"{cause}, so there is nothing to learn from. {advice}")


def digest(texts: list[str]) -> str:
    """Equal only for the same texts in the same order."""
    state = hashlib.sha256()
    for start in range(0, len(texts), 256):
        part = texts[start : start + 256]
        state.update(f"{[*map(len, part)]}{''.join(part)}".encode("utf-8", "surrogatepass"))
    return state.hexdigest()
