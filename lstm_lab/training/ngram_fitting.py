"""Fits the n-gram table, which serves as a network's shortcut and as its teacher."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from lstm_lab.model.ngram_table import NGramTable, presence
from lstm_lab.model.targets import Targets
from lstm_lab.training.batches import Rows
from lstm_lab.training.linear import as_table, logistic
from lstm_lab.training.self_training import Teacher

_MOST_CELLS = 2**24
_MOST_SAVED_BUCKETS = 2**21
_BUCKETS_PER_TOKEN = 4
_PLENTY_OF_TOKENS = 1_000_000  # from here on, n-grams of a single row cost more than they tell


def fit_shortcut(rows: Rows, targets: Targets, class_weights: np.ndarray, seed: int) -> NGramTable:
    """Tokens and pairs, in a table that is small enough to save."""
    exact = _fit(rows, targets, class_weights, seed, 2, _MOST_SAVED_BUCKETS, c=10)
    return replace(exact, table=exact.table.in_bytes())


def fit_teacher(rows: Rows, targets: Targets, class_weights: np.ndarray, seed: int) -> Teacher:
    """Triples too, in a larger table. A weaker penalty keeps its guesses from being timid."""
    ngrams = _fit(rows, targets, class_weights, seed, 3, _MOST_CELLS, c=50)
    return lambda texts, sequences: ngrams.logits(sequences)


def _fit(
    rows: Rows,
    targets: Targets,
    class_weights: np.ndarray,
    seed: int,
    order: int,
    most_buckets: int,
    c: float,
) -> NGramTable:
    """Logistic regression on the n-grams that a text holds, scaled by `_importance` and to unit length."""
    tokens = len(rows.sequences.ids)
    buckets = min(most_buckets, _MOST_CELLS // (targets.outputs + 1), _BUCKETS_PER_TOKEN * tokens + 1000)
    present = presence(rows.sequences, order, buckets)
    keys = np.flatnonzero(np.bincount(present.indices, minlength=buckets) > (tokens >= _PLENTY_OF_TOKENS))
    present = present[:, keys]
    importance = _importance(present, rows, targets)
    present.data = importance[present.indices]
    weights = targets.row_weights(rows.classes, class_weights) * rows.weights
    linear = logistic(c, seed).fit(normalize(present, copy=False), rows.classes, weights)
    return NGramTable(order, buckets, keys.astype(np.int32), as_table(linear, importance, targets))


def _importance(present: sparse.csr_array, rows: Rows, targets: Targets) -> np.ndarray:
    """Rarity (IDF), times the root of naive Bayes's log ratio for the class that it says most about."""
    weights = rows.weights.astype(np.float32)
    counts, holders = (
        ((targets.membership(rows.classes).T * weights).tocsr() @ present).toarray(),
        weights @ present,
    )
    inside, outside = counts + 1, np.maximum(holders - counts, 0) + 1
    ratios = np.log(inside / inside.sum(1, keepdims=True) / (outside / outside.sum(1, keepdims=True)))
    rarity = 1 + np.log((1 + len(rows)) / (1 + holders))
    return (rarity * np.sqrt(np.abs(ratios).max(axis=0))).astype(np.float32)
