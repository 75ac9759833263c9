"""Word vectors from a GloVe, word2vec or fastText text file."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lstm_lab.errors import DataError
from lstm_lab.support.messages import announce
from lstm_lab.text.tokenizer import RESERVED_TOKENS, Tokenizer

_NUMBER = re.compile(r"-?\d*\.\d+(e.\d+)?")
_UNDECODED = re.compile("[\udc80-\udcff]")
_FORM = "Each line should hold a word and its numbers, with spaces between them, in UTF-8."


def vector_width(path: Path) -> int:
    return len(_numbers(path, *next(_entries(path))[::2]))


def read_vectors(path: Path, tokenizer: Tokenizer) -> tuple[Tokenizer, np.ndarray]:
    """A longer vocabulary, and its vectors as numbers of about unit size.

    The room that `tokenizer` has left goes to the file's first other words, which are its commonest: the
    network can then read words that no training text holds. Words that the file lacks get zeros.
    """
    settings, known = tokenizer.settings, set(tokenizer.vocabulary)
    room = settings.vocab_size - len(known)
    found: dict[str, np.ndarray] = {}
    others: dict[str, np.ndarray] = {}
    for line, spelling, numbers in _entries(path):
        word = unicodedata.normalize("NFC", spelling.lower() if settings.lowercase else spelling)
        shelf = found if word in known else others if len(others) < room else None
        if shelf is not None and word not in shelf:  # of "Good" and "good", the commoner comes first
            shelf[word] = _numbers(path, line, numbers)
    if not found:
        raise DataError(f"{path} has a vector for no word of the texts. Check its language, and `tokens`.")
    wanted = len(known) - len(RESERVED_TOKENS)
    announce(f"{path.name} has vectors for {len(found):,} of the texts' {wanted:,} tokens.")
    for word, tokens in zip(others, tokenizer.tokenize(list(others)), strict=True):
        if tokens == [word]:  # no cleaned text could hold the rest
            found[word] = others[word]
    vocabulary = [*tokenizer.vocabulary, *(word for word in found if word not in known)]
    present = np.array([word in found for word in vocabulary])
    given = np.stack([found[word] for word in vocabulary if word in found])
    vectors = np.zeros((len(vocabulary), given.shape[1]), np.float32)
    vectors[present] = given / (np.sqrt(np.mean(np.square(given))) or 1)
    return Tokenizer(vocabulary, **vars(settings)), vectors


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, word and unparsed numbers. The first line of numbers fixes the width."""
    width = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", errors="surrogateescape"
        ) as lines:
            for number, line in enumerate(lines, start=1):
                if not line.isascii() and _UNDECODED.search(line):
                    raise DataError(
                        f"Line {number:,} of {path} is not UTF-8 text. Mend it, unzip the file, "
                        "or export a binary model as text."
                    )
                fields = line.replace("\t", " ").rstrip(" \n").split(" ")
                is_header = not width and len(fields) == 2 and all(map(str.isdecimal, fields))
                if is_header or fields == [""]:
                    continue
                if "" in fields:
                    fields = [fields[0], *filter(None, fields[1:])]
                if len(fields) == 1:
                    raise DataError(f"Line {number:,} of {path} has no numbers after a space. {_FORM}")
                width = width or len(fields) - 1
                spaced_word = len(fields) > width + 1 and not _NUMBER.fullmatch(fields[-width - 1])
                if len(fields) != width + 1 and not spaced_word:
                    raise DataError(
                        f"Line {number:,} of {path} has {len(fields) - 1} numbers, not {width}. {_FORM}"
                    )
                yield number, " ".join(fields[:-width]), fields[-width:]  # a few GloVe words hold spaces
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(
            f"Cannot read word vectors from {path}: {getattr(error, 'strerror', None) or error}. "
            "`vectors` is 'auto', 'corpus', 'random' or a file's path."
        ) from error
    if not width:
        raise DataError(f"{path} holds no word vectors. {_FORM}")


def _numbers(path: Path, line: int, fields: list[str]) -> np.ndarray:
    try:
        return np.asarray_chkfinite(np.array(fields, dtype=float))
    except ValueError as error:
        raise DataError(f"Line {line:,} of {path} is no word vector: {error}. {_FORM}") from error
