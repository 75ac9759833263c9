"""Tokens' vectors through the recurrent layers to states and pooled vectors, and the gradients of that."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np

from lstm_lab.engine.buffers import Buffers, Floats, Indices, aligned
from lstm_lab.engine.layout import Layout, distinct, lay_out, prediction_shards, training_shards
from lstm_lab.engine.matmul import multiply
from lstm_lab.engine.pooling import POOLINGS, pool, unpool
from lstm_lab.engine.recurrent import Layer, Pass, narrow, widen
from lstm_lab.engine.rows import add_rows, move_rows
from lstm_lab.engine.sweeps import Inputs, Masks
from lstm_lab.threads import run_all

_WORDS_PER_TASK = 768


class Noise(NamedTuple):
    """Randomness drawn outside the engine, as dropout factors. Each mapping goes by a layer's depth."""

    input_masks: Mapping[int, Floats] = MappingProxyType({})  # [directions, groups, rows, width]
    state_masks: Mapping[int, Floats] = MappingProxyType({})  # likewise
    token_masks: Floats | None = None  # [tokens, embedding width], in the order of the batch's ids
    output_masks: Mapping[int, Floats] = MappingProxyType({})  # likewise, on what a layer gives
    head_masks: Mapping[int, Floats] = MappingProxyType({})  # [rows, width] on what a dense layer reads


class Batch(NamedTuple):
    """Rows end to end, each of at least one token. Token t reads `vectors[ids[t]]`."""

    vectors: Floats  # an embedding table, or any other inputs
    ids: Indices
    lengths: Indices

    @classmethod
    def of_floats(cls, vectors: Floats, lengths: Indices) -> Self:
        """Each token has a vector of its own, and so gets a gradient of its own."""
        return cls(vectors, np.arange(len(vectors), dtype=np.int32), lengths)

    @property
    def offsets(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths


@dataclass
class Stack:
    """The recurrent layers' current weights. Its methods keep no activations, and are safe from threads."""

    layers: list[Layer]
    pooling: str

    def pooled(self, batch: Batch) -> Floats:
        """[rows, directions * units]"""
        pooled, kind = self.empty_outputs(len(batch.lengths)), POOLINGS[self.pooling]
        self._each_shard(batch, lambda layout, outputs: pool(kind, layout, outputs, pooled))
        return self.narrowed(pooled)

    def states(self, batch: Batch) -> Floats:
        """[tokens, directions * units] of the top layer, in the order of the batch's ids."""
        states = self.empty_outputs(len(batch.ids))

        def collect(layout: Layout, outputs: Floats) -> None:
            states[layout.origin] = outputs

        self._each_shard(batch, collect)
        return self.narrowed(states)

    def empty_outputs(self, rows: int) -> Floats:
        return aligned((rows, self.layers[-1].ways, self.layers[-1].width))

    def narrowed(self, outputs: Floats) -> Floats:
        top = self.layers[-1]
        return narrow(outputs.reshape(len(outputs), top.ways * top.width), top.ways, top.units)

    def _each_shard(self, batch: Batch, use: Callable[[Layout, Floats], None]) -> None:
        """Each distinct word is projected once for all rows."""
        present, first = np.zeros(len(batch.vectors), bool), self.layers[0]
        present[batch.ids] = True
        words, table_row = np.flatnonzero(present), np.cumsum(present, dtype=np.int32) - np.int32(1)
        tables = aligned((first.ways, len(words), first.columns))

        def project(index: int, _: int) -> None:
            part = slice(index * _WORDS_PER_TASK, (index + 1) * _WORDS_PER_TASK)
            vectors = batch.vectors[words[part]].astype(np.float32, copy=False)
            for way in range(first.ways):
                multiply(vectors, first.panels[way], first.bias[way, :1], tables[way, part])

        run_all(project, -(-len(words) // _WORDS_PER_TASK))
        shards, offsets, memory = prediction_shards(batch.lengths), batch.offsets, Memory()
        masks, ids = [layer.masks(None, None) for layer in self.layers], table_row[batch.ids]

        def scan(index: int, worker: int) -> None:
            layout = lay_out(shards[index], batch.lengths, offsets)
            ready = Inputs(tables[0], table_row[:0], table_row[:0], ids[layout.origin], True)
            passes = _passes(self, layout, ready, masks, memory.by_shard[worker], training=False)
            for one in passes:
                one.forward(memory.by_worker[worker], tables if one is passes[0] else None)
            use(layout, passes[-1].kept.outputs)

        run_all(scan, len(shards))


class Memory:
    """The buffers of one training run."""

    def __init__(self) -> None:
        self.by_shard: dict[int, dict[int, Buffers]] = defaultdict(lambda: defaultdict(Buffers))  # and depth
        self.by_worker: dict[int, Buffers] = defaultdict(Buffers)
        self._table, self._touched = aligned((0, 0)), np.empty(0, np.int32)

    def zero_table(self, shape: tuple[int, ...], rows: Indices) -> Floats:
        """Zeros, of which only `rows` may be changed. A batch touches few rows of a large table."""
        if self._table.shape != shape:
            self._table = aligned(shape)
            self._table.fill(0.0)
        else:
            self._table[self._touched] = 0.0
        self._touched = rows
        return self._table


class Tape:
    """A forward pass over one training batch, whose `backward` may be called once.

    `perturb` may come before that, if `by_row` gave each row a copy of its words' vectors.
    """

    def __init__(
        self, stack: Stack, batch: Batch, noise: Noise, memory: Memory, by_row: bool = False
    ) -> None:
        self.stack, self.noise, self.memory, self.shape = stack, noise, memory, batch.vectors.shape
        work = sum(layer.panels.size + layer.recurrent_panels.size for layer in stack.layers)
        rows, offsets = training_shards(batch.lengths, work), batch.offsets
        self._pooled, masks = stack.empty_outputs(len(batch.lengths)), self._masks(batch.lengths)
        self._shards: list[list[Pass]] = [[] for _ in rows]
        self._words = list(rows)
        self._transposed: list[tuple[Floats, Floats]] = []

        def begin(index: int, worker: int) -> None:
            if index == len(rows):  # it falls to whichever thread is done first
                self._transposed += [layer.transposed_panels() for layer in stack.layers]
                return
            layout, buffers = lay_out(rows[index], batch.lengths, offsets), memory.by_shard[index]
            self._words[index], inputs = self._embed(batch, layout, by_row, buffers[0])
            self._shards[index] = _passes(stack, layout, inputs, masks, buffers, training=True)
            self._forward(self._shards[index], memory.by_worker[worker])

        run_all(begin, len(rows) + 1, most_threads=len(rows))

    @property
    def pooled(self) -> Floats:
        return self.stack.narrowed(self._pooled)

    def inside(self, depth: int, way: int) -> dict[str, Floats]:
        """Of a batch of one row, before `backward`: a direction's `parts` and state, each [tokens, units]."""
        one = self._shards[0][depth]
        saved, units = one.kept.saved[way, one.layout.orders[way]], one.layer.units
        found = {name: saved[:, row, :units] for row, name in enumerate(one.layer.cell.parts)}
        return found | {"state": one.kept.outputs[:, way, :units].copy()}

    def perturb(self, d_pooled: Floats, distances: Floats) -> None:
        """Move each row's word vectors its distance along their gradient, and compute `pooled` again.

        A word that a row repeats moves as one, along the sum of its gradients.
        """
        wide = self._widened(d_pooled)

        def again(index: int, worker: int) -> None:
            passes, scratch = self._shards[index], self.memory.by_worker[worker]
            inputs, slopes = passes[0].inputs, self._backward(passes, wide, scratch, learn=False, onward=True)
            owner = np.empty(len(inputs.vectors), np.int32)
            owner[inputs.picks[inputs.source]] = passes[0].layout.owner
            move_rows(slopes, owner, distances, inputs.vectors)
            self._forward(passes, scratch)

        run_all(again, len(self._shards))

    def backward(self, d_pooled: Floats, of_vectors: bool = True) -> list[Floats]:
        """The gradients of the batch's vectors, if asked for, and of each direction's weights.

        They are valid until the next batch.
        """
        wide, slopes, found = self._widened(d_pooled), {}, []

        def back(index: int, worker: int) -> None:
            slopes[index] = self._backward(
                self._shards[index], wide, self.memory.by_worker[worker], True, of_vectors
            )

        run_all(back, len(self._shards))
        if of_vectors:
            found.append(self.memory.zero_table(self.shape, np.concatenate(self._words)))
            for index, words in enumerate(self._words):  # summed in a fixed order
                add_rows(slopes[index], words, found[0])
        for depth, layer in enumerate(self.stack.layers):
            total, *others = (passes[depth].gradients for passes in self._shards)
            for other in others:
                total += other
            found += layer.keras_gradients(total)
        return found

    def _masks(self, lengths: Indices) -> list[Masks]:
        """Token masks become the first layer's input masks, which then have a row for each token."""
        inputs, by_token = dict(self.noise.input_masks), self.noise.token_masks
        if by_token is not None:
            shape = self.stack.layers[0].ways, 1, 1, 1
            inputs[0] = by_token * (
                np.repeat(inputs[0], lengths, 2) if 0 in inputs else np.ones(shape, np.float32)
            )
        return [
            layer.masks(inputs.get(depth), self.noise.state_masks.get(depth))
            for depth, layer in enumerate(self.stack.layers)
        ]

    def _embed(self, batch: Batch, layout: Layout, by_row: bool, buffers: Buffers) -> tuple[Indices, Inputs]:
        """The first layer's inputs, as few as the noise allows, and the id of each of their vectors."""
        words, owner, source = distinct(layout, batch.ids[layout.origin], len(batch.vectors), by_row)
        vectors, picks = buffers.empty("embedded", len(words), self.shape[1]), layout.orders[0, : len(words)]
        vectors[:] = batch.vectors[words]
        if self.noise.token_masks is not None:
            return words, Inputs(vectors, source, layout.origin, layout.orders[0], False)
        if 0 in self.noise.input_masks and not by_row:
            picks, owner, source = distinct(layout, source, len(words), by_row=True)
        return words, Inputs(vectors, picks, owner, source, True)

    def _forward(self, passes: list[Pass], scratch: Buffers) -> None:
        for depth, one in enumerate(passes):
            one.forward(scratch)
            self._drop_out(one.kept.outputs, one.layout, depth)
        pool(POOLINGS[self.stack.pooling], one.layout, one.kept.outputs, self._pooled)

    def _backward(
        self, passes: list[Pass], d_pooled: Floats, scratch: Buffers, learn: bool, onward: bool
    ) -> Floats:
        """Returns the gradient of the first layer's vectors."""
        layout, outputs = passes[-1].layout, passes[-1].kept.outputs
        slopes, shares = scratch.empty("d_outputs", *outputs.shape), scratch.empty("shares", *d_pooled.shape)
        unpool(POOLINGS[self.stack.pooling], layout, outputs, self._pooled, d_pooled, shares, slopes)
        for depth, one in reversed(list(enumerate(passes))):
            self._drop_out(slopes := slopes.reshape(one.kept.outputs.shape), layout, depth)
            slopes = one.backward(self._transposed[depth], slopes, scratch, learn, onward or depth > 0)
        return slopes

    def _widened(self, d_pooled: Floats) -> Floats:
        return np.array(widen(d_pooled, self._pooled.shape[1]), order="C").reshape(self._pooled.shape)

    def _drop_out(self, values: Floats, layout: Layout, depth: int) -> None:
        """In place, on a layer's outputs or their gradient."""
        if (masks := self.noise.output_masks.get(depth)) is not None:
            values *= widen(masks[layout.origin], values.shape[1]).reshape(values.shape)


def _passes(
    stack: Stack,
    layout: Layout,
    inputs: Inputs,
    masks: list[Masks],
    buffers: dict[int, Buffers],
    training: bool,
) -> list[Pass]:
    """Each layer's, with each reading what the one before it writes."""
    passes, each = [], layout.orders[0]
    for depth, layer in enumerate(stack.layers):
        passes.append(Pass(layer, layout, inputs, masks[depth], buffers[depth], training))
        inputs = Inputs(passes[-1].kept.outputs.reshape(len(each), -1), each, layout.owner, each, False)
    return passes
