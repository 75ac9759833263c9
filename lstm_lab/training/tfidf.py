"""The bag-of-words model that any network should be measured against."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import Pipeline

from lstm_lab.data.keys import text_keys
from lstm_lab.text import as_texts
from lstm_lab.text.identifiers import looks_like_identifier
from lstm_lab.text.strings import nothing_to_learn
from lstm_lab.text.terms import WORD, TermCounter, clean_for_terms
from lstm_lab.training.linear import logistic

_MOST_TERMS, _MOST_WEIGHTS = 200_000, 20_000_000
_SAMPLED_CHARACTERS = 10_000_000  # counting every word pair of a large file would take gigabytes
_TERMS: dict[str, Any] = {"preprocessor": clean_for_terms, "token_pattern": WORD, "ngram_range": (1, 2)}
_USUAL = _TERMS | {
    "analyzer": "word",
    "tokenizer": None,
    "stop_words": None,
    "binary": False,
    "use_idf": True,
}


def tfidf_baseline() -> Pipeline:
    """Logistic regression on TF-IDF weights of words and word pairs. It ignores all other word order.

    >>> tfidf_baseline().fit(["a fine film", "a dull film"], ["good", "bad"]).predict(["fine"]).tolist()
    ['good']
    """
    terms = TermWeights(**_TERMS, max_features=_MOST_TERMS, sublinear_tf=True, dtype=np.float32)
    return Pipeline([("tfidf", terms), ("classifier", logistic())])


class TermWeights(TfidfVectorizer):
    """Keeps the terms that the most rows hold. A pair from one row only would spell that row out."""

    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        self.fit_transform(raw_documents, y)
        return self

    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        texts = as_texts(raw_documents)
        terms = (
            self._chosen(texts, 1 if y is None else np.shape(y)[1] if np.ndim(y) == 2 else len(np.unique(y)))
            if self.vocabulary is None
            else None
        )
        plain = TfidfVectorizer(**self.get_params() | ({"vocabulary": terms} if terms else {}))
        if terms and _USUAL.items() <= (own := self.get_params()).items():  # our counter is the quicker
            weigher = TfidfTransformer(**{name: own[name] for name in ("norm", "smooth_idf", "sublinear_tf")})
            features = weigher.fit_transform(TermCounter(terms)(texts).astype(self.dtype, copy=False))
            plain.fit(texts[:1]).idf_ = weigher.idf_
        else:
            features = plain.fit_transform(texts)
        for name in vars(plain).keys() - self.get_params().keys():
            setattr(self, name, getattr(plain, name))
        return features

    def _chosen(self, texts: list[str], n_classes: int) -> list[str]:
        order = np.random.default_rng(0).permutation(len(texts))
        sizes = np.cumsum([len(texts[row]) for row in order])
        sample = [texts[row] for row in order[: np.searchsorted(sizes, _SAMPLED_CHARACTERS) + 1]]
        _, firsts = np.unique(text_keys(sample), return_index=True)  # twins count once
        sample = [sample[row] for row in firsts]
        if not any(map(self.build_analyzer(), sample)):
            raise nothing_to_learn(texts, "No text holds a word")
        counter = TfidfVectorizer(**self.get_params() | {"max_features": None})
        rows = np.bincount(counter.fit_transform(sample).indices)
        terms = counter.get_feature_names_out()
        if self.analyzer == "word" and self.ngram_range[0] == 1:
            rows[(rows == 1) & [" " in term for term in terms]] = 0
        rows[(rows == 1) & looks_like_identifier(pa.array(terms, pa.string()))] = 0
        if not rows.any():
            raise nothing_to_learn(texts, "No text holds a word")
        most = min(self.max_features or len(terms), _MOST_WEIGHTS // n_classes, np.count_nonzero(rows))
        return terms[np.sort(np.argsort(-rows, kind="stable")[:most])].tolist()
