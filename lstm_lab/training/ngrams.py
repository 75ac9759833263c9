"""Fits and applies the n-gram model, which serves as a network's shortcut and as its teacher."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from lstm_lab.models.baseline import fit_linear
from lstm_lab.models.ngrams import SHORTCUT_ORDER, NGramModel, ngram_keys, scaled_to_unit_length
from lstm_lab.text import Sequences
from lstm_lab.training.batches import Rows, padding_groups

_MOST_CELLS = 2**24
_MOST_SAVED_BUCKETS = 2**21
_BUCKETS_PER_TOKEN = 4
_PLENTY_OF_TOKENS = 1_000_000  # from here on, n-grams of a single row cost more than they tell
_GROUP_CELLS = 262_144


def fit_shortcut(rows: Rows, class_weights: np.ndarray, seed: int) -> NGramModel:
    """Tokens and pairs, in a table that is small enough to save."""
    return _fit(rows, class_weights, seed, SHORTCUT_ORDER, _MOST_SAVED_BUCKETS, c=10)


def fit_teacher(rows: Rows, class_weights: np.ndarray, seed: int) -> NGramModel:
    """Triples too, in a larger table. A weaker penalty keeps its guesses from being timid."""
    return _fit(rows, class_weights, seed, 3, _MOST_CELLS, c=50)


def ngram_logits(model: NGramModel, sequences: Sequences) -> np.ndarray:
    """[rows, classes], or one column for the second of two classes."""
    sums = _presence(sequences, model.order, len(model.table)) @ model.table
    return scaled_to_unit_length(sums) + model.bias


def _fit(
    rows: Rows, class_weights: np.ndarray, seed: int, order: int, most_buckets: int, c: float
) -> NGramModel:
    """Logistic regression on the n-grams that a text holds, scaled by `_importance` and to unit length."""
    tokens, n_classes = len(rows.sequences.ids), len(class_weights)
    outputs = 1 if n_classes == 2 else n_classes
    buckets = min(most_buckets, _MOST_CELLS // (outputs + 1), _BUCKETS_PER_TOKEN * tokens + 1000)
    present = _presence(rows.sequences, order, buckets)
    keys = np.flatnonzero(np.bincount(present.indices, minlength=buckets) > (tokens >= _PLENTY_OF_TOKENS))
    present = present[:, keys]
    importance = _importance(present, rows.classes)
    present.data = importance[present.indices]
    weights, bias = fit_linear(normalize(present, copy=False), rows.classes, class_weights, seed, c)
    table = np.zeros((buckets, outputs + 1), np.float32)
    table[keys] = importance[:, None] * np.column_stack([weights, importance])
    return NGramModel(order, table, bias)


def _presence(sequences: Sequences, order: int, buckets: int) -> sparse.csr_array:
    """[rows, buckets] ones for the n-grams that each row holds."""
    rows, keys, counts = [np.empty(0, int)], [np.empty(0, np.int32)], [np.zeros(1, int)]
    for group in padding_groups(sequences.lengths, _GROUP_CELLS):
        padded = ngram_keys(sequences.take(group).padded().astype(np.int64), order, buckets)
        rows.append(group)
        keys.append(padded[padded > 0].astype(np.int32))
        counts.append(np.count_nonzero(padded, axis=1))
    columns, ends = np.concatenate(keys), np.cumsum(np.concatenate(counts)).astype(np.int32)
    grouped = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), (len(sequences), buckets))
    return grouped[np.argsort(np.concatenate(rows))]


def _importance(present: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
    """Rarity (IDF), times the root of naive Bayes's log ratio for the class that it says most about."""
    membership = sparse.csr_array((np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))))
    counts = (membership @ present).toarray()
    inside, outside = counts + 1, counts.sum(axis=0) - counts + 1
    ratios = np.log(inside / inside.sum(1, keepdims=True) / (outside / outside.sum(1, keepdims=True)))
    rarity = 1 + np.log((1 + len(classes)) / (1 + counts.sum(axis=0)))
    return (rarity * np.sqrt(np.abs(ratios).max(axis=0))).astype(np.float32)
