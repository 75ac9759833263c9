"""Cuts a batch into shards, and packs a shard's tokens so that no padding is computed.

A shard's rows are sorted longest first and stored time-major: all first tokens, then all second tokens,
and so on. The rows still alive at any step are then the first few.
"""

import numpy as np

from lstm_lab.engine.buffers import Indices
from lstm_lab.engine.jit import kernel

_MOST_SHARDS = 16
_FEWEST_ROWS = 16  # with fewer rows a step waits on memory
_LEAST_WORK = 4_000_000  # multiply-adds: about as long as waking a thread takes
_PREDICTION_TOKENS = 8192
_PREDICTION_ROWS = (6, 96)  # fewest and most; six rows fill one tile of a product


def training_shards(lengths: Indices, work_per_token: int) -> list[Indices]:
    """Row numbers for shards of near-equal token counts. The thread count has no say in them."""
    total = int(lengths.sum())
    wanted = min(_MOST_SHARDS, max(2, len(lengths) // _FEWEST_ROWS), total * work_per_token // _LEAST_WORK)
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
    return np.split(order, np.flatnonzero(shard_of_row[1:] != shard_of_row[:-1]) + 1) if len(order) else []


class Layout:
    """Where one shard's tokens lie. `offsets` say where each row of the batch begins among its tokens."""

    def __init__(self, rows: Indices, lengths: Indices, offsets: np.ndarray) -> None:
        self.rows = rows
        self.lengths = lengths[rows]
        size = int(self.lengths.sum())
        self.starts = np.empty(self.lengths[0] + 1, np.int32)
        self.origin = np.empty(size, np.int64)  # each token's place in the batch
        self.owner = np.empty(size, np.int32)  # its row in the shard
        mirror = np.empty(size, np.int32)  # its counterpart when the row is read backwards
        _lay_out(self.lengths, offsets[rows], self.starts, self.origin, self.owner, mirror)
        self.orders = (np.arange(size, dtype=np.int32), mirror)  # by direction

    def __len__(self) -> int:
        return len(self.owner)

    def distinct(self, ids: Indices, vocabulary: int, by_row: bool) -> tuple[Indices, Indices, Indices]:
        """The distinct ids (in each row, or overall), a row holding each, and each token's index in them."""
        words, owners, source = np.empty((3, len(self)), np.int32)
        seen = np.full(vocabulary, -1, np.int32)
        count = _number_distinct(ids, self.lengths, self.starts, by_row, seen, words, owners, source)
        return words[:count], owners[:count], source


@kernel()
def _lay_out(
    lengths: Indices, offsets: Indices, starts: Indices, origin: Indices, owner: Indices, mirror: Indices
) -> None:
    alive, token = len(lengths), 0
    for step in range(lengths[0]):
        while lengths[alive - 1] <= step:
            alive -= 1
        starts[step] = token
        for row in range(alive):
            origin[token], owner[token] = offsets[row] + step, row
            token += 1
    starts[lengths[0]] = token
    for step in range(lengths[0]):
        for row in range(starts[step + 1] - starts[step]):
            mirror[starts[step] + row] = starts[lengths[row] - 1 - step] + row


@kernel()
def _number_distinct(
    ids: Indices,
    lengths: Indices,
    starts: Indices,
    by_row: bool,
    seen: Indices,
    words: Indices,
    owners: Indices,
    source: Indices,
) -> int:
    count = 0
    for row in range(len(lengths)):
        oldest = count if by_row else 0
        for step in range(lengths[row]):
            token = starts[step] + row
            word = ids[token]
            if seen[word] < oldest:
                seen[word], words[count], owners[count] = count, word, row
                count += 1
            source[token] = seen[word]
    return count
