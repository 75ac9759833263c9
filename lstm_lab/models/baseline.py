"""The bag-of-words model that any network should be measured against."""

import re
import unicodedata

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces: each character is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_VOWEL_SIGNS = "\u0300-\u036f\u0610-\u065f\u0900-\u0963\u0966-\u0dff"  # marks that \w would cut a word at
WORD = f"[{_UNSPACED}{_EMOJI}]|[^\\W{_UNSPACED}]+(?:['{_VOWEL_SIGNS}]+[^\\W{_UNSPACED}]*)*"
_LINK_OR_BREAK = re.compile(r"https?://[!-~]*|<br\s*/?>")


def clean(text: str) -> str:
    """Links go, as they do for the networks: their pieces would handicap the baseline as false words."""
    return _LINK_OR_BREAK.sub(" ", unicodedata.normalize("NFC", text).lower().replace("\u2019", "'"))


def tfidf_baseline() -> Pipeline:
    """Logistic regression on TF-IDF weights of words and word pairs. It ignores all other word order.

    >>> tfidf_baseline().fit(["a fine film", "a dull film"], ["good", "bad"]).predict(["fine"]).tolist()
    ['good']
    """
    words = TfidfVectorizer(
        preprocessor=clean, token_pattern=WORD, ngram_range=(1, 2), max_features=200_000, sublinear_tf=True
    )
    return Pipeline([("tfidf", words), ("classifier", LogisticRegression(C=10.0, max_iter=1000))])
