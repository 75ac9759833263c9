"""Token ids to pooled vectors (embedding, recurrent stack, pooling), and the gradients of that."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstm_lab.engine.buffers import Buffers, Floats, Indices, aligned
from lstm_lab.engine.layout import Layout, prediction_shards, training_shards
from lstm_lab.engine.matmul import multiply
from lstm_lab.engine.pooling import pool, unpool
from lstm_lab.engine.recurrent import Direction, Inputs, Masks, Pass, narrow, widen
from lstm_lab.engine.rows import scatter_scaled
from lstm_lab.engine.workers import run_all

_WORDS_PER_TASK = 768


class Noise(NamedTuple):
    """Randomness drawn outside the engine. The first layer reads (embedded + perturbation) * token_masks."""

    masks: list[list[Masks]] | None = None  # by layer and direction
    token_masks: Floats | None = None  # [tokens, embedding width], in the order of the batch's ids
    perturbation: Floats | None = None  # likewise


class Gradients(NamedTuple):
    weights: list[Floats]  # the embeddings', then each direction's three; valid until the next batch
    perturbation: Floats | None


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
            shard = _Shard(self, layout, Noise(), scratch[worker], None)
            shard.forward(tables=tables, source=table_row[ids[layout.origin]], pooled=pooled)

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
    """A forward pass over one training batch, whose `backward` may be called once."""

    def __init__(
        self, encoder: Encoder, ids: Indices, lengths: Indices, noise: Noise, memory: Memory
    ) -> None:
        self.encoder, self.noise, self.memory = encoder, noise, memory
        work = sum(d.kernel.size + d.recurrent_kernel.size for layer in encoder.layers for d in layer)
        rows, offsets = training_shards(lengths, work), _offsets(lengths)
        self.pooled = encoder.empty_pooled(len(lengths))
        self.shards: dict[int, _Shard] = {}

        def forward(index: int, worker: int) -> None:
            layout = Layout(rows[index], lengths, offsets)
            self.shards[index] = _Shard(
                encoder, layout, noise, memory.by_worker[worker], memory.by_shard[index]
            )
            self.shards[index].embed(ids[layout.origin])
            self.shards[index].forward(pooled=self.pooled)

        run_all(forward, len(rows))

    def backward(self, d_pooled: Floats) -> Gradients:
        run_all(
            lambda index, worker: self.shards[index].backward(d_pooled, self.memory.by_worker[worker]),
            len(self.shards),
        )
        shards = [self.shards[index] for index in range(len(self.shards))]  # summed in a fixed order
        weights = [self.memory.batch.zeros("d_embeddings", *self.encoder.embeddings.shape)]
        d_perturbation = None if self.noise.perturbation is None else np.empty_like(self.noise.perturbation)
        ones = np.ones((1, self.encoder.embeddings.shape[1]), np.float32)
        for shard in shards:
            scatter_scaled(shard.d_embedded, shard.words, ones, np.zeros_like(shard.words), weights[0])
            if d_perturbation is not None:
                d_perturbation[shard.layout.origin] = shard.d_embedded
        for depth, layer in enumerate(self.encoder.layers):
            for direction in layer:
                total, *others = (shard.gradients[depth, direction.number] for shard in shards)
                for other in others:
                    total += other
                weights += direction.keras_gradients(total)
        return Gradients(weights, d_perturbation)


class _Shard:
    """Some rows on their way through the whole stack, on one thread."""

    def __init__(
        self, encoder: Encoder, layout: Layout, noise: Noise, scratch: Buffers, kept: Buffers | None
    ) -> None:
        self.encoder, self.layout, self.noise, self.buffers = encoder, layout, noise, kept or scratch
        self.passes = [
            [
                Pass(
                    weights,
                    layout,
                    noise.masks[depth][way] if noise.masks else Masks(),
                    scratch,
                    kept,
                    (depth, way),
                )
                for way, weights in enumerate(layer)
            ]
            for depth, layer in enumerate(encoder.layers)
        ]

    def embed(self, ids: Indices) -> None:
        """Look up the first layer's inputs, as few as the noise allows."""
        layout, noise, embeddings = self.layout, self.noise, self.encoder.embeddings
        source: Indices | None = None
        if noise.token_masks is None and noise.perturbation is None:
            self.words, owner, source = layout.distinct(ids, len(embeddings), by_row=False)
            index = layout.orders[0][: len(self.words)]
            if self.passes[0][0].masks.inputs is not None:
                index, owner, source = layout.distinct(source, len(self.words), by_row=True)
        else:
            self.words, index, owner = ids, layout.orders[0], layout.owner
        vectors = self.buffers.empty("embedded", len(self.words), embeddings.shape[1])
        np.take(embeddings, self.words, axis=0, out=vectors, mode="clip")  # "raise" would copy twice
        if noise.perturbation is not None:
            vectors += noise.perturbation[layout.origin]
        if noise.token_masks is not None:
            vectors *= noise.token_masks[layout.origin]
        self.inputs = Inputs(vectors, index, owner, source)

    def forward(
        self, pooled: Floats, tables: list[Floats] | None = None, source: Indices | None = None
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
                    one.scan(one.project(inputs), inputs.source, self.outputs)
                elif tables:
                    one.scan(tables[way], source, self.outputs)
            inputs = Inputs(self.outputs.reshape(len(layout), -1), layout.orders[0], layout.owner, None)
        self.pooled = pool(self.encoder.pooling, self.outputs, layout)
        pooled[layout.rows] = narrow(self.pooled, len(layer), layer[0].weights.units)

    def backward(self, d_pooled: Floats, scratch: Buffers) -> None:
        layout, self.gradients = self.layout, {}
        d_outputs = scratch.empty(("d_outputs", len(self.passes)), *self.outputs.shape)
        d_rows = widen(d_pooled[layout.rows], len(self.passes[-1]))
        unpool(self.encoder.pooling, self.outputs, layout, self.pooled, d_rows, d_outputs)
        for depth, layer in reversed(list(enumerate(self.passes))):
            d_inputs = (scratch if depth else self.buffers).zeros(
                ("d_outputs", depth), *layer[0].inputs.vectors.shape
            )
            d_outputs = d_outputs.reshape(len(layout), len(layer), -1)
            for way, one in enumerate(layer):
                self.gradients[depth, way] = one.backward(d_outputs, d_inputs, scratch)
            d_outputs = d_inputs
        self.d_embedded = d_outputs
        if self.noise.token_masks is not None:
            self.d_embedded *= self.noise.token_masks[layout.origin]


def _offsets(lengths: Indices) -> np.ndarray:
    return np.cumsum(lengths, dtype=np.int64) - lengths
