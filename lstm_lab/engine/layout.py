"""Cuts a batch into shards, and packs a shard's tokens so that no padding is computed.

A shard's rows are sorted longest first and stored time-major: all first tokens, then all second tokens,
and so on. The rows still alive at any step are then the first few.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lstm_lab.engine.buffers import Indices
from lstm_lab.engine.jit import kernel

_MOST_SHARDS = 16
_FEWEST_ROWS = 16  # with fewer rows a step waits on memory
_LEAST_WORK = 4_000_000  # multiply-adds: about as long as waking a thread takes
_AMPLE_WORK = 25_000_000  # and enough to hide what one more shard costs
_PREDICTION_TOKENS = 8192
_PREDICTION_ROWS = (6, 96)  # fewest and most; six rows fill one tile of a product


def training_shards(lengths: Indices, work_per_token: int) -> list[Indices]:
    """Row numbers for shards of near-equal token counts. The thread count has no say in them."""
    total = int(lengths.sum())
    work = total * work_per_token
    wanted = min(_MOST_SHARDS, len(lengths) // _FEWEST_ROWS, work // _AMPLE_WORK)
    wanted = max(wanted, 2) if work >= 2 * _LEAST_WORK else 1
    count = 1 << (max(wanted, 1).bit_length() - 1)
    order = _longest_first(lengths)
    if count == 1:
        return [order]
    middles = np.cumsum(lengths[order]) - lengths[order] / 2
    return _cut(order, (middles * (count / total)).astype(np.int64))


def prediction_shards(lengths: Indices) -> list[Indices]:
    """Row numbers for shards small enough to stay in the CPU's cache, unless their texts are very long."""
    order = _longest_first(lengths)
    fewest, most = _PREDICTION_ROWS
    cost = np.clip(lengths[order], _PREDICTION_TOKENS // most, _PREDICTION_TOKENS // fewest)
    return _cut(order, (np.cumsum(cost) - 1) // _PREDICTION_TOKENS)


def _longest_first(lengths: Indices) -> Indices:
    return np.argsort(-lengths, kind="stable").astype(np.int32)


def _cut(order: Indices, shard_of_row: np.ndarray) -> list[Indices]:
    ends = (np.flatnonzero(shard_of_row[1:] != shard_of_row[:-1]) + 1).tolist()
    return [order[start:end] for start, end in pairwise([0, *ends, len(order)]) if end]


class Layout(NamedTuple):
    """Where one shard's tokens lie."""

    rows: Indices  # in the batch
    lengths: Indices
    starts: Indices  # [steps + 1] where each time step's tokens begin
    origin: Indices  # each token's place in the batch
    owner: Indices  # and its row there
    orders: Indices  # [2, tokens] the token itself, and its counterpart when the row is read backwards


def lay_out(rows: Indices, lengths: Indices, offsets: np.ndarray) -> Layout:
    """`offsets` say where each row of the batch begins among its tokens."""
    own = lengths[rows]
    by_token = np.empty((4, own.sum()), np.int32)
    layout = Layout(rows, own, np.empty(own[0] + 1, np.int32), by_token[0], by_token[1], by_token[2:])
    _lay_out(layout, offsets)
    return layout


def distinct(layout: Layout, ids: Indices, vocabulary: int, by_row: bool) -> tuple[Indices, Indices, Indices]:
    """The distinct ids (in each row, or overall), a row holding each, and each token's index in them."""
    words, owners, source = np.empty((3, len(ids)), np.int32)
    count = _number_distinct(layout, ids, by_row, np.empty(vocabulary, np.int32), words, owners, source)
    return words[:count], owners[:count], source


@kernel()
def _lay_out(layout: Layout, offsets: Indices) -> None:
    rows, lengths, starts, origin, owner, orders = layout
    alive, token = len(lengths), 0
    for step in range(lengths[0]):
        while lengths[alive - 1] <= step:
            alive -= 1
        starts[step] = token
        for row in range(alive):
            origin[token], owner[token], orders[0, token] = offsets[rows[row]] + step, rows[row], token
            token += 1
    starts[lengths[0]] = token
    for step in range(lengths[0]):
        for row in range(starts[step + 1] - starts[step]):
            orders[1, starts[step] + row] = starts[lengths[row] - 1 - step] + row


@kernel()
def _number_distinct(
    layout: Layout,
    ids: Indices,
    by_row: bool,
    seen: Indices,
    words: Indices,
    owners: Indices,
    source: Indices,
) -> int:
    for word in ids:
        seen[word] = -1
    count = 0
    for row in range(len(layout.rows)):
        oldest = count if by_row else 0
        for step in range(layout.lengths[row]):
            token = layout.starts[step] + row
            word = ids[token]
            if seen[word] < oldest:
                seen[word], words[count], owners[count] = count, word, layout.rows[row]
                count += 1
            source[token] = seen[word]
    return count
