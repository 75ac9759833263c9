"""Logistic regression on sparse rows with many outputs, by stochastic gradient descent."""

from typing import Any, NamedTuple

import numpy as np

from lstm_lab.engine.buffers import Floats, Indices, aligned
from lstm_lab.engine.cells import sigmoid
from lstm_lab.engine.jit import inline, kernel
from lstm_lab.engine.lanes import LANES, if_less, load, padded, prefetch, store, total_of

_FIRST_RATE = 4.0  # it suits rows of unit length, and falls evenly to zero
_BIAS_SHARE = 0.02  # of the rate: the bias is in every row, and would swing
_ABSENT = -1e4  # the bias of the columns that only fill a register


class _Rows(NamedTuple):
    """A CSR matrix."""

    ends: np.ndarray
    columns: Indices
    values: Floats


def descend(
    features: Any, wanted: Any, weights: np.ndarray, exclusive: bool, penalty: float, passes: int, seed: int
) -> Floats:
    """[features + 1, outputs] weights and then biases, from CSR matrices with a row for each example.

    `exclusive` outputs share a softmax, and others have a sigmoid each. The objective is the mean
    weighted log loss, plus `penalty` times half the squared weights.
    """
    (rows, terms), outputs, rng = features.shape, wanted.shape[1], np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(rows) for _ in range(passes)], dtype=np.int32)
    table = aligned((terms + 1, padded(outputs)))
    table.fill(0.0)
    table[-1, outputs:] = _ABSENT
    if not exclusive:
        table[-1, :outputs] = starting_bias(wanted)
    plain = (
        _Rows(each.indptr.astype(np.int64), each.indices.astype(np.int32), each.data.astype(np.float32))
        for each in (features, wanted)
    )
    _descend(order, *plain, weights.astype(np.float32), exclusive, penalty, table, table[:1].copy())
    return table[:, :outputs]


def starting_bias(wanted: Any) -> np.ndarray:
    """Each label's log-odds. From zero, the first steps would go on learning that most are rare."""
    holders = wanted.sum(axis=0)
    return np.log((holders + 0.5) / (wanted.shape[0] - holders + 0.5))


@inline
def _exp(x: Any) -> Any:
    """For x up to 0, to about four digits."""
    small = if_less(x, -20.0, -20.0, x) * (1 / 64)
    power = (((small * (1 / 24) + 1 / 6) * small + 0.5) * small + 1.0) * small + 1.0
    for _ in range(6):
        power = power * power
    return power


@inline
def _activate(exclusive: bool, logits: Floats) -> None:
    top, total = logits[0, 0], 0.0
    for j in range(logits.shape[1] if exclusive else 0):
        top = max(top, logits[0, j])
    for j in range(0, logits.shape[1], LANES):
        value = _exp(load(logits, 0, j) - top) if exclusive else sigmoid(load(logits, 0, j))
        store(logits, 0, j, value)
        total += total_of(value)
    for j in range(0, logits.shape[1] if exclusive else 0, LANES):
        store(logits, 0, j, load(logits, 0, j) * (1 / total))


@kernel()
def _descend(
    order: Indices,
    features: _Rows,
    wanted: _Rows,
    weights: Floats,
    exclusive: bool,
    penalty: float,
    table: Floats,
    errors: Floats,
) -> None:
    (ends, terms, amounts), last, width = features, len(table) - 1, table.shape[1]
    scale = 1.0  # of all weights, so that the penalty need not touch each
    for step, row in enumerate(order):
        rate, following = _FIRST_RATE * (1 - step / len(order)), order[min(step + 1, len(order) - 1)]
        for at in range(ends[following], ends[following + 1]):
            for j in range(0, min(width, 256), 16):
                prefetch(table, terms[at], j)
        for j in range(0, width, LANES):
            total = load(table, last, j) * (1 / scale)
            for at in range(ends[row], ends[row + 1]):
                total = total + load(table, terms[at], j) * amounts[at]
            store(errors, 0, j, total * scale)
        _activate(exclusive, errors)
        for at in range(wanted.ends[row], wanted.ends[row + 1]):
            errors[0, wanted.columns[at]] -= wanted.values[at]
        scale /= 1 + rate * penalty
        for j in range(0, width, LANES):
            error = load(errors, 0, j) * (rate * weights[row])
            store(table, last, j, load(table, last, j) - error * _BIAS_SHARE)
            error = error * (1 / scale)
            for at in range(ends[row], ends[row + 1]):
                store(table, terms[at], j, load(table, terms[at], j) - error * amounts[at])
        if scale < 1e-6 or step == len(order) - 1:
            for term in range(last):
                for j in range(0, width, LANES):
                    store(table, term, j, load(table, term, j) * scale)
            scale = 1.0
