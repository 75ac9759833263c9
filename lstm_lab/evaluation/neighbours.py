"""Which tokens a network has given like vectors."""

from numbers import Integral

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError, SettingError
from lstm_lab.support.messages import announce, did_you_mean
from lstm_lab.text import UNKNOWN, Tokenizer


def known_ids(tokenizer: Tokenizer, word: str) -> np.ndarray:
    if not isinstance(word, str):
        raise DataError(f"A word is one string, not {type(word).__name__}.")
    ids = tokenizer.encode([word]).ids
    if (ids == UNKNOWN).any():
        close = did_you_mean(word[:50], tokenizer.vocabulary[UNKNOWN + 1 :])
        raise DataError(f"{word!r:.60} is not in this model's vocabulary.{close}")
    return ids


def nearest(tokenizer: Tokenizer, vectors: np.ndarray, word: str, count: int, among: int | None) -> pd.Series:
    """A word of several tokens stands at their mean."""
    if not all(isinstance(each, Integral) and each > 0 for each in (count, 1 if among is None else among)):
        raise SettingError(f"count and among are whole numbers from 1, not {count!r} and {among!r}.")
    ids = known_ids(tokenizer, word)
    if len(ids) > 1:
        parts = " ".join(tokenizer.vocabulary[number] for number in ids[:10])
        whole = ' To compare whole words, train with tokens="word".' * (tokenizer.settings.tokens != "word")
        announce(f"This model reads {word!r:.60} as {parts}, so the mean of those stands for it.{whole}")
    others = np.setdiff1d(np.arange(UNKNOWN + 1, len(tokenizer.vocabulary))[:among], ids)
    middle, rivals = vectors[ids].mean(axis=0), vectors[others]
    lengths = np.linalg.norm(rivals, axis=1) * np.linalg.norm(middle)
    tokens = pd.Index(np.array(tokenizer.vocabulary, object)[others], name=f"nearest to {word}")
    return pd.Series(rivals @ middle / np.maximum(lengths, 1e-12), tokens, name="similarity").nlargest(count)
