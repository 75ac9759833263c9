"""The bag-of-words model that any network should be measured against."""

import re
import unicodedata
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from lstm_lab import runtime

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces: each character is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_VOWEL_SIGNS = "\u0300-\u036f\u0610-\u065f\u0900-\u0963\u0966-\u0dff"  # marks that \w would cut a word at
WORD = f"[{_UNSPACED}{_EMOJI}]|[^\\W{_UNSPACED}]+(?:['{_VOWEL_SIGNS}]+[^\\W{_UNSPACED}]*)*"
_LINK_OR_BREAK = re.compile(r"https?://[!-~]*|<br\s*/?>")
_C = 10.0  # the inverse of the penalty on weights
_MOST_EXACT_CELLS = 5_000_000  # the exact solver holds several tables of (rows or terms) by classes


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
    return Pipeline([("tfidf", words), ("classifier", LogisticRegression(C=_C, max_iter=1000))])


def fit_linear(
    features: Any, classes: np.ndarray, class_weights: np.ndarray, seed: int, c: float = _C
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression's weights, [terms, classes] or one column for two classes, and its bias."""
    rows = features.shape[0]
    if len(class_weights) == 2 or max(features.shape) * len(class_weights) <= _MOST_EXACT_CELLS:
        linear = LogisticRegression(C=c, max_iter=1000, solver="newton-cg")
    else:  # one class against the rest needs no such table, and a million steps for each are enough
        linear = SGDClassifier(
            "log_loss",
            alpha=1 / (c * rows),
            max_iter=int(np.clip(1_000_000 // rows, 1, 10)),
            tol=None,
            learning_rate="constant",
            eta0=1.0,
            n_jobs=runtime.threads(),
            random_state=seed,
        )
    with threadpool_limits(1, "blas"):  # so that the result does not depend on the thread count
        linear.fit(features, classes, sample_weight=class_weights[classes])
    return np.ascontiguousarray(linear.coef_.T, np.float32), linear.intercept_.astype(np.float32)
