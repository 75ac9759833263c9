"""Token ids to pooled vectors (embedding, recurrent stack, pooling), and the gradients of that."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstm_lab.engine import SMALLEST_SQUARE
from lstm_lab.engine.buffers import Buffers, Floats, Indices, aligned
from lstm_lab.engine.layout import Layout, prediction_shards, training_shards
from lstm_lab.engine.matmul import multiply
from lstm_lab.engine.pooling import pool, unpool
from lstm_lab.engine.recurrent import Direction, Inputs, Masks, Pass, narrow, widen
from lstm_lab.engine.rows import add_squares, scatter_scaled
from lstm_lab.engine.workers import run_all

_WORDS_PER_TASK = 768


class Noise(NamedTuple):
    """Randomness drawn outside the engine. The first layer reads embedded * token_masks."""

    masks: list[list[Masks]] | None = None  # by layer and direction
    token_masks: Floats | None = None  # [tokens, embedding width], in the order of the batch's ids


@dataclass
class Encoder:
    """The current weights. A batch is its rows' ids end to end, and their lengths, each at least 1."""

    embeddings: Floats
    layers: list[list[Direction]]
    pooling: str

    def predict(self, ids: Indices, lengths: Indices) -> Floats:
        """Pooled vectors, keeping no activations. Each distinct word is projected once for all rows."""
        present = np.zeros(len(self.embeddings), bool)
        present[ids] = True
        words, table_row = np.flatnonzero(present), np.cumsum(present, dtype=np.int32) - np.int32(1)
        tables = [aligned((len(words), direction.kernel.shape[1])) for direction in self.layers[0]]

        def project(index: int, _: int) -> None:
            part = slice(index * _WORDS_PER_TASK, (index + 1) * _WORDS_PER_TASK)
            for direction, table in zip(self.layers[0], tables, strict=True):
                multiply(self.embeddings[words[part]], direction.panels, direction.bias[:1], table[part])

        run_all(project, -(-len(words) // _WORDS_PER_TASK))
        shards, offsets, pooled = (
            prediction_shards(lengths),
            _offsets(lengths),
            self.empty_pooled(len(lengths)),
        )
        scratch: dict[int, Buffers] = defaultdict(Buffers)

        def encode(index: int, worker: int) -> None:
            layout = Layout(shards[index], lengths, offsets)
            shard = _Shard(self, layout, Noise(), scratch[worker], training=False)
            shard.forward(pooled, scratch[worker], tables, table_row[ids[layout.origin]])

        run_all(encode, len(shards))
        return pooled

    def empty_pooled(self, rows: int) -> Floats:
        return aligned((rows, len(self.layers[-1]) * self.layers[-1][0].units))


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
        self,
        encoder: Encoder,
        ids: Indices,
        lengths: Indices,
        noise: Noise,
        memory: Memory,
        by_row: bool = False,
    ) -> None:
        self.encoder, self.memory = encoder, memory
        work = sum(d.kernel.size + d.recurrent_kernel.size for layer in encoder.layers for d in layer)
        rows, offsets = training_shards(lengths, work), _offsets(lengths)
        self.pooled = encoder.empty_pooled(len(lengths))
        self.shards: dict[int, _Shard] = {}

        def forward(index: int, worker: int) -> None:
            layout = Layout(rows[index], lengths, offsets)
            self.shards[index] = _Shard(encoder, layout, noise, memory.by_shard[index], training=True)
            self.shards[index].embed(ids[layout.origin], by_row)
            self.shards[index].forward(self.pooled, memory.by_worker[worker])

        run_all(forward, len(rows))

    def perturb(self, d_pooled: Floats, distances: Floats) -> None:
        """Move each row's word vectors its distance along their gradient, and compute `pooled` again."""

        def again(index: int, worker: int) -> None:
            shard, scratch = self.shards[index], self.memory.by_worker[worker]
            shard.backward(d_pooled, scratch, learn=False)
            shard.perturb(distances[shard.layout.rows])
            shard.forward(self.pooled, scratch)

        run_all(again, len(self.shards))

    def backward(self, d_pooled: Floats) -> list[Floats]:
        """The embeddings' gradient, then each direction's three. They are valid until the next batch."""
        run_all(
            lambda index, worker: self.shards[index].backward(d_pooled, self.memory.by_worker[worker]),
            len(self.shards),
        )
        shards = [self.shards[index] for index in range(len(self.shards))]  # summed in a fixed order
        weights = [self.memory.batch.zeros("d_embeddings", *self.encoder.embeddings.shape)]
        ones = np.ones((1, self.encoder.embeddings.shape[1]), np.float32)
        for shard in shards:
            scatter_scaled(shard.d_embedded, shard.words, ones, np.zeros_like(shard.words), weights[0])
        for depth, layer in enumerate(self.encoder.layers):
            for direction in layer:
                total, *others = (shard.passes[depth][direction.number].gradient for shard in shards)
                for other in others:
                    total += other
                weights += direction.keras_gradients(total)
        return weights

    def token_gradients(self) -> Floats:
        """After `backward` under token masks: each token's gradient, in the order of the batch's ids."""
        shards = self.shards.values()
        order = np.argsort(np.concatenate([shard.layout.origin for shard in shards]))
        return np.concatenate([shard.d_embedded for shard in shards])[order]


class _Shard:
    """Some rows on their way through the whole stack, on one thread."""

    def __init__(
        self, encoder: Encoder, layout: Layout, noise: Noise, buffers: Buffers, training: bool
    ) -> None:
        self.encoder, self.layout, self.noise, self.buffers = encoder, layout, noise, buffers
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
            for depth, layer in enumerate(encoder.layers)
        ]

    def embed(self, ids: Indices, by_row: bool) -> None:
        """Look up the first layer's inputs, as few as the noise allows."""
        layout, noise, embeddings = self.layout, self.noise, self.encoder.embeddings
        source: Indices | None = None
        if noise.token_masks is None:
            self.words, owner, source = layout.distinct(ids, len(embeddings), by_row)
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
            _, owner, word = layout.distinct(self.words, len(self.encoder.embeddings), by_row=True)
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
        self,
        pooled: Floats,
        scratch: Buffers,
        tables: list[Floats] | None = None,
        source: Indices | None = None,
    ) -> None:
        """Fill this shard's rows of `pooled`, after `embed` or from the first layer's ready-made `tables`."""
        layout = self.layout
        inputs = None if tables else self.inputs
        for depth, layer in enumerate(self.passes):
            self.outputs = self.buffers.empty(
                ("outputs", depth), len(layout), len(layer), layer[0].weights.width
            )
            for way, one in enumerate(layer):
                if inputs is not None:
                    one.scan(one.project(inputs, scratch), inputs.source, self.outputs, scratch)
                elif tables:
                    one.scan(tables[way], source, self.outputs, scratch)
            inputs = Inputs(self.outputs.reshape(len(layout), -1), layout.orders[0], layout.owner, None)
        self.pooled = pool(self.encoder.pooling, self.outputs, layout)
        pooled[layout.rows] = narrow(self.pooled, len(layer), layer[0].weights.units)

    def backward(self, d_pooled: Floats, scratch: Buffers, learn: bool = True) -> None:
        layout = self.layout
        d_outputs = scratch.empty(("d_outputs", len(self.passes)), *self.outputs.shape)
        d_rows = widen(d_pooled[layout.rows], len(self.passes[-1]))
        unpool(self.encoder.pooling, self.outputs, layout, self.pooled, d_rows, d_outputs)
        for depth, layer in reversed(list(enumerate(self.passes))):
            d_inputs = (scratch if depth else self.buffers).zeros(
                ("d_outputs", depth), *layer[0].inputs.vectors.shape
            )
            d_outputs = d_outputs.reshape(len(layout), len(layer), -1)
            for one in layer:
                one.backward(d_outputs, d_inputs, scratch, learn)
            d_outputs = d_inputs
        self.d_embedded = d_outputs
        if self.noise.token_masks is not None:
            self.d_embedded *= self.noise.token_masks[layout.origin]


def _offsets(lengths: Indices) -> np.ndarray:
    return np.cumsum(lengths, dtype=np.int64) - lengths
