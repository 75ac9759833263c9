"""The baseline's words and word pairs. Saved models depend on these rules, whose patterns are Python's."""

import re
from collections.abc import Sequence
from itertools import repeat

import numpy as np
import pandas as pd
from scipy import sparse

from lstm_lab.support.normal_forms import normalized
from lstm_lab.text.rules import Lowercase, Replace, apply_rules
from lstm_lab.text.strings import in_chunks

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces: each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_VOWEL_SIGNS = "\u0300-\u036f\u0610-\u065f\u0900-\u0963\u0966-\u0dff"  # marks that \w would cut a word at
WORD = f"[{_UNSPACED}{_EMOJI}]|[^\\W{_UNSPACED}]+(?:['{_VOWEL_SIGNS}]+[^\\W{_UNSPACED}]*)*"
# Links go, as they do for the networks: their pieces would handicap the baseline as false words.
TERM_RULES = (Lowercase(), Replace("\u2019", "'"), Replace(r"https?://[!-~]*|<br[\s]*/?>", " "))


def clean_for_terms(text: str) -> str:
    return apply_rules(TERM_RULES, normalized(text), lambda text, old, new: re.sub(old, new, text), str.lower)


class TermCounter:
    """Counts given words and word pairs. Many texts go through each pattern at once, with a NUL between."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._words = {"\0": 0, "": 1}  # the end of a text; and no word, which a single word is paired with
        parts = [
            self._words.setdefault(word, len(self._words))
            for term in terms
            for word in term.rpartition(" ")[::2]
        ]
        self._base = len(self._words) + 1
        self._keys = pd.Index(np.reshape(np.array(parts, np.int64), (-1, 2)) @ [self._base, 1])

    def __call__(self, texts: list[str]) -> sparse.csr_array:
        """[texts, terms]"""
        return sparse.vstack([self._counts(chunk) for chunk in in_chunks(texts)], format="csr")

    def _counts(self, texts: list[str]) -> sparse.csr_array:
        joined = clean_for_terms("\0".join(text.replace("\0", "\1") for text in texts))
        found = re.findall(f"{WORD}|\0", joined)
        words = np.fromiter(map(self._words.get, found, repeat(self._base - 1)), np.int64, len(found))
        entries = self._keys.get_indexer(np.append(self._base + words, words[:-1] * self._base + words[1:]))
        rows = np.cumsum(words == 0, dtype=np.int32)
        places = np.append(rows, rows[1:])[entries >= 0], entries[entries >= 0].astype(np.int32)
        return sparse.csr_array((np.ones(len(places[0]), np.float32), places), (len(texts), len(self._keys)))
