"""Tokens' vectors through the recurrent layers to states and pooled vectors, and the gradients of that."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np

from lstm_lab.engine import SMALLEST_SQUARE
from lstm_lab.engine.buffers import Buffers, Floats, Indices, aligned
from lstm_lab.engine.layout import Layout, prediction_shards, training_shards
from lstm_lab.engine.matmul import multiply
from lstm_lab.engine.pooling import pool, unpool
from lstm_lab.engine.recurrent import Direction, Inputs, Masks, Pass, narrow, widen
from lstm_lab.engine.rows import add_squares, scatter_scaled
from lstm_lab.engine.threads import run_all

_WORDS_PER_TASK = 768


class Noise(NamedTuple):
    """Randomness drawn outside the engine. The first layer reads embedded * token_masks."""

    masks: list[list[Masks]] | None = None  # by layer and direction
    token_masks: Floats | None = None  # [tokens, embedding width], in the order of the batch's ids
    output_masks: Mapping[int, Floats] = MappingProxyType({})  # likewise on what a layer gives, by its depth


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

    layers: list[list[Direction]]
    pooling: str

    def pooled(self, batch: Batch) -> Floats:
        """[rows, directions * units]"""
        pooled = self.empty_outputs(len(batch.lengths))
        self._each_shard(batch, lambda shard: shard.pool(pooled))
        return pooled

    def states(self, batch: Batch) -> Floats:
        """[tokens, directions * units] of the top layer, in the order of the batch's ids."""
        states, top = self.empty_outputs(len(batch.ids)), self.layers[-1]

        def collect(shard: _Shard) -> None:
            states[shard.layout.origin] = shard.outputs[..., : top[0].units].reshape(len(shard.layout), -1)

        self._each_shard(batch, collect)
        return states

    def empty_outputs(self, rows: int) -> Floats:
        return aligned((rows, len(self.layers[-1]) * self.layers[-1][0].units))

    def _each_shard(self, batch: Batch, use: Callable[["_Shard"], None]) -> None:
        """Each distinct word is projected once for all rows."""
        present = np.zeros(len(batch.vectors), bool)
        present[batch.ids] = True
        words, table_row = np.flatnonzero(present), np.cumsum(present, dtype=np.int32) - np.int32(1)
        tables = [aligned((len(words), direction.kernel.shape[1])) for direction in self.layers[0]]

        def project(index: int, _: int) -> None:
            part = slice(index * _WORDS_PER_TASK, (index + 1) * _WORDS_PER_TASK)
            for direction, table in zip(self.layers[0], tables, strict=True):
                multiply(batch.vectors[words[part]], direction.panels, direction.bias[:1], table[part])

        run_all(project, -(-len(words) // _WORDS_PER_TASK))
        shards, offsets = prediction_shards(batch.lengths), batch.offsets
        scratch: dict[int, Buffers] = defaultdict(Buffers)

        def scan(index: int, worker: int) -> None:
            layout = Layout(shards[index], batch.lengths, offsets)
            shard = _Shard(self, layout, Noise(), scratch[worker], training=False)
            shard.forward(scratch[worker], tables, table_row[batch.ids[layout.origin]])
            use(shard)

        run_all(scan, len(shards))


class Memory:
    """The buffers of one training run."""

    def __init__(self) -> None:
        self.by_shard: dict[int, Buffers] = defaultdict(Buffers)
        self.by_worker: dict[int, Buffers] = defaultdict(Buffers)
        self.batch = Buffers()


class Tape:
    """A forward pass over one training batch, whose `backward` may be called once.

    `perturb` may come before that, if `by_row` gave each row a copy of its words' vectors.
    """

    def __init__(
        self, stack: Stack, batch: Batch, noise: Noise, memory: Memory, by_row: bool = False
    ) -> None:
        self.stack, self.memory, self.shape = stack, memory, batch.vectors.shape
        work = sum(d.kernel.size + d.recurrent_kernel.size for layer in stack.layers for d in layer)
        rows, offsets = training_shards(batch.lengths, work), batch.offsets
        self.pooled = stack.empty_outputs(len(batch.lengths))
        self.shards: dict[int, _Shard] = {}

        def forward(index: int, worker: int) -> None:
            layout = Layout(rows[index], batch.lengths, offsets)
            shard = self.shards[index] = _Shard(stack, layout, noise, memory.by_shard[index], training=True)
            shard.embed(batch.vectors, batch.ids[layout.origin], by_row)
            shard.forward(memory.by_worker[worker])
            shard.pool(self.pooled)

        run_all(forward, len(rows))

    def inside(self, depth: int, way: int) -> dict[str, Floats]:
        """Of a batch of one row, before `backward`: a direction's `parts` and state, each [tokens, units]."""
        shard = self.shards[0]
        one = shard.passes[depth][way]
        saved, units = one.saved[shard.layout.orders[way]], one.weights.units
        found = {name: saved[:, row, :units] for row, name in enumerate(one.weights.cell.parts)}
        return found | {"state": shard.outputs_by_depth[depth][:, way, :units].copy()}

    def perturb(self, d_pooled: Floats, distances: Floats) -> None:
        """Move each row's word vectors its distance along their gradient, and compute `pooled` again."""

        def again(index: int, worker: int) -> None:
            shard, scratch = self.shards[index], self.memory.by_worker[worker]
            shard.backward(d_pooled, scratch, learn=False)
            shard.perturb(distances[shard.layout.rows])
            shard.forward(scratch)
            shard.pool(self.pooled)

        run_all(again, len(self.shards))

    def backward(self, d_pooled: Floats) -> list[Floats]:
        """The gradients of the batch's vectors and each direction's weights, valid until the next batch."""
        run_all(
            lambda index, worker: self.shards[index].backward(d_pooled, self.memory.by_worker[worker]),
            len(self.shards),
        )
        shards = [self.shards[index] for index in range(len(self.shards))]  # summed in a fixed order
        weights = [self.memory.batch.zeros("d_vectors", *self.shape)]
        ones = np.ones((1, self.shape[1]), np.float32)
        for shard in shards:
            scatter_scaled(shard.d_embedded, shard.words, ones, np.zeros_like(shard.words), weights[0])
        for depth, layer in enumerate(self.stack.layers):
            for direction in layer:
                total, *others = (shard.passes[depth][direction.number].gradient for shard in shards)
                for other in others:
                    total += other
                weights += direction.keras_gradients(total)
        return weights


class _Shard:
    """Some rows on their way through the whole stack, on one thread."""

    def __init__(self, stack: Stack, layout: Layout, noise: Noise, buffers: Buffers, training: bool) -> None:
        self.stack, self.layout, self.noise, self.buffers = stack, layout, noise, buffers
        self.passes = [
            [
                Pass(
                    weights,
                    layout,
                    noise.masks[depth][way] if noise.masks else Masks(),
                    buffers,
                    training,
                    (depth, way),
                )
                for way, weights in enumerate(layer)
            ]
            for depth, layer in enumerate(stack.layers)
        ]

    def embed(self, embeddings: Floats, ids: Indices, by_row: bool) -> None:
        """Look up the first layer's inputs, as few as the noise allows."""
        layout, noise, self.vocabulary = self.layout, self.noise, len(embeddings)
        source: Indices | None = None
        if noise.token_masks is None:
            self.words, owner, source = layout.distinct(ids, self.vocabulary, by_row)
            index = layout.orders[0][: len(self.words)]
            if self.passes[0][0].masks.inputs is not None and not by_row:
                index, owner, source = layout.distinct(source, len(self.words), by_row=True)
        else:
            self.words, index, owner = ids, layout.orders[0], layout.owner
        vectors = self.buffers.empty("embedded", len(self.words), embeddings.shape[1])
        np.take(embeddings, self.words, axis=0, out=vectors, mode="clip")  # "raise" would copy twice
        if noise.token_masks is not None:
            vectors *= noise.token_masks[layout.origin]
        self.inputs = Inputs(vectors, index, owner, source)

    def perturb(self, distances: Floats) -> None:
        """After `backward`. A word that a row repeats moves as one, along the sum of its gradients."""
        layout, masks, (vectors, picks, owner, _) = self.layout, self.noise.token_masks, self.inputs
        gradient = self.d_embedded
        if masks is not None:  # each token has a vector of its own
            _, owner, word = layout.distinct(self.words, self.vocabulary, by_row=True)
            gradient = np.zeros((len(owner), vectors.shape[1]), np.float32)
            np.add.at(gradient, word, self.d_embedded)
        squares = np.zeros((len(layout.rows), vectors.shape[1]), np.float32)
        add_squares(gradient, owner, squares)
        scales = np.empty_like(squares)
        scales[:] = (distances / np.sqrt(np.maximum(squares.sum(axis=1), SMALLEST_SQUARE)))[:, None]
        if masks is not None:
            gradient = gradient[word] * masks[layout.origin]
        scatter_scaled(gradient, picks, scales, self.inputs.owner, vectors)

    def forward(
        self, scratch: Buffers, tables: list[Floats] | None = None, source: Indices | None = None
    ) -> None:
        """Compute `outputs`, after `embed` or from the first layer's ready-made `tables`."""
        layout = self.layout
        inputs = None if tables else self.inputs
        self.outputs_by_depth = []
        for depth, layer in enumerate(self.passes):
            self.outputs = self.buffers.empty(
                ("outputs", depth), len(layout), len(layer), layer[0].weights.width
            )
            for way, one in enumerate(layer):
                if inputs is not None:
                    one.scan(one.project(inputs, scratch), inputs.source, self.outputs, scratch)
                elif tables:
                    one.scan(tables[way], source, self.outputs, scratch)
            self._drop_out(self.outputs, depth)
            self.outputs_by_depth.append(self.outputs)
            inputs = Inputs(self.outputs.reshape(len(layout), -1), layout.orders[0], layout.owner, None)

    def pool(self, pooled: Floats) -> None:
        """Fill this shard's rows of `pooled`."""
        top = self.stack.layers[-1]
        self.pooled = pool(self.stack.pooling, self.outputs, self.layout)
        pooled[self.layout.rows] = narrow(self.pooled, len(top), top[0].units)

    def backward(self, d_pooled: Floats, scratch: Buffers, learn: bool = True) -> None:
        layout = self.layout
        d_outputs = scratch.empty(("d_outputs", len(self.passes)), *self.outputs.shape)
        d_rows = widen(d_pooled[layout.rows], len(self.passes[-1]))
        unpool(self.stack.pooling, self.outputs, layout, self.pooled, d_rows, d_outputs)
        for depth, layer in reversed(list(enumerate(self.passes))):
            d_inputs = (scratch if depth else self.buffers).zeros(
                ("d_outputs", depth), *layer[0].inputs.vectors.shape
            )
            d_outputs = d_outputs.reshape(len(layout), len(layer), -1)
            self._drop_out(d_outputs, depth)
            for one in layer:
                one.backward(d_outputs, d_inputs, scratch, learn)
            d_outputs = d_inputs
        self.d_embedded = d_outputs
        if self.noise.token_masks is not None:
            self.d_embedded *= self.noise.token_masks[layout.origin]

    def _drop_out(self, values: Floats, depth: int) -> None:
        """In place, on a layer's outputs or their gradient."""
        if (masks := self.noise.output_masks.get(depth)) is not None:
            values *= widen(masks[self.layout.origin], values.shape[1]).reshape(values.shape)
