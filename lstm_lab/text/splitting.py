"""Cleans a chunk of texts and cuts it into tokens, in Arrow."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lstm_lab.support.normal_forms import normalized
from lstm_lab.text.patterns import characters, spelt_out
from lstm_lab.text.rules import PIECES, Rule, apply_rules
from lstm_lab.text.settings import TextSettings

_FEW_CHARACTERS = 20_000
_BLOCK = 128  # characters; a script fills one or a few such blocks


class Tokens(NamedTuple):
    """Every text's tokens end to end, and the text that each belongs to."""

    spellings: pa.Array
    rows: np.ndarray


def clean(texts: list[str], rules: Iterable[Rule]) -> pa.Array:
    normal = [normalized(text).encode("utf-8", "replace") for text in texts]
    whole = b"".join(normal)
    blocks = _blocks(whole.decode()) if len(whole) < _FEW_CHARACTERS or whole.isascii() else None

    def replace(strings: pa.Array, pattern: str, text: str) -> pa.Array:
        if pattern.startswith("</") and b"<" not in whole:
            return strings  # the list of tags takes long to compile too
        narrow = blocks is not None and r"\p" in pattern
        return pc.replace_substring_regex(strings, _within(blocks, pattern) if narrow else pattern, text)

    return apply_rules(rules, pa.array(normal, pa.large_string()), replace, _lower)


def split(cleaned: pa.Array, settings: TextSettings) -> Tokens:
    if not settings.of_words:
        return _character_runs(cleaned, settings.ngram_size if settings.tokens == "char_ngram" else 1)
    words = words_of(cleaned)
    if settings.tokens != "piece":
        return words
    coded = words.spellings.dictionary_encode()  # each distinct word is cut once
    cut = pc.ascii_split_whitespace(apply_rules(PIECES, coded.dictionary, pc.replace_substring_regex, _lower))
    pieces = _filled(cut.take(coded.indices))
    return Tokens(pieces.spellings, words.rows[pieces.rows])


def words_of(cleaned: pa.Array) -> Tokens:
    return _filled(pc.ascii_split_whitespace(cleaned))


def _filled(words: pa.Array) -> Tokens:
    filled = pc.greater(pc.binary_length(words.values), 0)
    return Tokens(words.values.filter(filled), pc.list_parent_indices(words).filter(filled).to_numpy())


def _blocks(text: str) -> frozenset[int]:
    return frozenset({0, *(() if text.isascii() else (ord(sign) // _BLOCK for sign in set(text)))})


@lru_cache(maxsize=256)
def _within(blocks: frozenset[int], pattern: str) -> str:
    """Arrow compiles a pattern in every call, and all Unicode's letters take longer than a few texts."""
    codes = (block * _BLOCK + place for block in sorted(blocks) for place in range(_BLOCK))
    return spelt_out(pattern, among=characters(codes))


def _lower(strings: pa.Array) -> pa.Array:
    """Arrow lowers letter by letter, which is wrong for a dotted I and for a sigma that ends a word."""
    special = pc.match_substring_regex(strings, "[İΣ]")
    exact = pa.array([text.lower() for text in strings.filter(special).tolist()], strings.type)
    return pc.utf8_lower(pc.replace_with_mask(strings, special, exact))


def _character_runs(cleaned: pa.Array, size: int) -> Tokens:
    """Every run of `size` characters. A shorter text is one token."""
    content = np.frombuffer("".join(cleaned.tolist()).encode(), np.uint8)
    starts = np.append(np.flatnonzero(content & 0xC0 != 0x80), len(content))  # 10xxxxxx continues a character
    signs = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(content))
    lengths = pc.utf8_length(cleaned).to_numpy()
    rows = np.repeat(np.arange(len(lengths)), lengths)
    left = np.cumsum(lengths)[rows] - np.arange(len(rows))
    firsts = np.flatnonzero(left >= np.minimum(size, lengths[rows]))
    parts = [signs.take(pa.array(firsts + step, mask=left[firsts] <= step)) for step in range(size)]
    glue = pa.scalar("", signs.type)
    return Tokens(pc.binary_join_element_wise(*parts, glue, null_handling="skip"), rows[firsts])
