"""Runs a built network on the kernels. Its variables, dropout, head, loss and optimizer stay Keras's."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.engine.buffers import Floats, Indices, on_cache_line
from lstm_lab.engine.cells import CELLS
from lstm_lab.engine.encoder import Encoder, Memory, Noise, Tape
from lstm_lab.engine.recurrent import Direction, Masks
from lstm_lab.runtime import dropout_rewound, load_keras, load_tensorflow

keras, tf = load_keras(), load_tensorflow()

_POOLINGS = {"GlobalMaxPooling1D": "max", "GlobalAveragePooling1D": "mean"}


class Step(NamedTuple):
    loss: float
    probabilities: Floats
    gradients: list[Any]  # in the order of `Engine.variables`
    tape: Tape


class Engine:
    """Trains and runs a network from `models.build_network`. Prediction is safe from several threads."""

    def __init__(self, network: Any, loss: Callable[[Any, Any], Any], optimizer: Any = None) -> None:
        self._loss, self._optimizer, self._memory = loss, optimizer, Memory()
        self._pooling, self._token_dropout = "last", None
        self._layers: list[list[Any]] = []
        self._head: list[Any] = []
        for layer in network.layers:
            if isinstance(layer, keras.layers.Embedding):
                self._embeddings = layer.embeddings
            elif isinstance(layer, keras.layers.Bidirectional):
                self._layers.append([layer.forward_layer, layer.backward_layer])
            elif isinstance(layer, keras.layers.RNN):
                self._layers.append([layer])
            elif isinstance(layer, keras.layers.Dropout) and not self._layers:
                self._token_dropout = layer
            elif isinstance(layer, keras.layers.Dropout | keras.layers.Dense | keras.layers.Concatenate):
                self._head.append(layer)
            else:
                self._pooling = _POOLINGS.get(type(layer).__name__, self._pooling)
        self._cells = [way.cell for layer in self._layers for way in layer]
        self._head_variables = [variable for layer in self._head for variable in layer.trainable_weights]
        recurrent = [variable for cell in self._cells for variable in _weights(cell)]
        self.variables = [self._embeddings, *recurrent, *self._head_variables]
        self._pooled_spec = tf.TensorSpec([None, self._layers[-1][0].units * len(self._layers[-1])])
        self._outputs_spec = tf.TensorSpec([None, self._head[-1].units])

    def predict(self, ids: Indices, lengths: Indices, shortcut: Floats | None = None) -> Floats:
        """`shortcut` is what the network's n-gram shortcut gives for these rows, if it has one."""
        if shortcut is None:
            shortcut = np.zeros((len(lengths), self._head[-1].units), np.float32)
        return self._predict_head(self._encoder().predict(ids, lengths), shortcut)[0]

    def train(
        self, ids: Indices, lengths: Indices, targets: Floats, distances: Floats | None = None
    ) -> tuple[float, float]:
        """Take one optimizer step. Returns the loss and the accuracy before it."""
        step = self.gradients(ids, lengths, targets, self.draw_noise(len(lengths), len(ids)), distances)
        embeddings, *others = step.gradients
        self._update(embeddings, np.concatenate(others, axis=None))  # each argument of a call costs time
        if targets.shape[1] == 1:
            return step.loss, float(((step.probabilities > 0.5) == (targets > 0.5)).mean())
        return step.loss, float((step.probabilities.argmax(1) == targets.argmax(1)).mean())

    def gradients(
        self, ids: Indices, lengths: Indices, targets: Floats, noise: Noise, distances: Floats | None = None
    ) -> Step:
        """With `distances`, each row's word vectors first move that far in the direction of most loss."""
        tape = Tape(self._encoder(), ids, lengths, noise, self._memory, by_row=distances is not None)
        if distances is not None:
            tape.perturb(self._rehearse_head(tape.pooled, targets)[0], distances)
        loss, probabilities, d_pooled, *d_head = self._train_head(tape.pooled, targets)
        return Step(float(loss), probabilities, [*tape.backward(d_pooled), *d_head], tape)

    def draw_noise(self, rows: int, tokens: int) -> Noise:
        """The dropout masks that the layers themselves would draw next."""
        if not self._token_dropout and not any(
            cell.dropout or cell.recurrent_dropout for cell in self._cells
        ):
            return Noise()
        drawn = iter(self._draw_masks(np.array([rows, tokens], np.int32)))
        token_masks = next(drawn) if self._token_dropout else None
        masks = [
            [
                Masks(*(next(drawn) if rate else None for rate in (way.dropout, way.recurrent_dropout)))
                for way in layer
            ]
            for layer in self._layers
        ]
        return Noise(masks, token_masks)

    def _encoder(self) -> Encoder:
        layers: list[list[Direction]] = []
        for layer in self._layers:
            cell, below = CELLS[type(layer[0]).__name__], len(layers[-1]) if layers else 0
            weights = [[_read(variable) for variable in _weights(way.cell)] for way in layer]
            layers.append([Direction(cell, own, number, below) for number, own in enumerate(weights)])
        return Encoder(_read(self._embeddings), layers, self._pooling)

    def _run_head(self, values: Any, shortcut: Any, training: bool = False) -> Any:
        for layer in self._head:
            joins = isinstance(layer, keras.layers.Concatenate)
            values = layer([values, shortcut] if joins else values, training=training)
        return values

    def _differentiate_head(self, pooled: Any, targets: Any) -> list[Any]:
        with tf.GradientTape() as tape:
            tape.watch(pooled)
            probabilities = self._run_head(pooled, tf.zeros_like(targets), training=True)
            loss = self._loss(targets, probabilities)
        sources = [pooled, *(variable.value for variable in self._head_variables)]
        return [loss, probabilities, *tape.gradient(loss, sources)]

    @cached_property
    def _predict_head(self) -> Callable[..., list[Floats]]:
        return _graph(lambda *inputs: [self._run_head(*inputs)], [self._pooled_spec, self._outputs_spec])

    @cached_property
    def _train_head(self) -> Callable[..., list[Floats]]:
        return _graph(self._differentiate_head, [self._pooled_spec, self._outputs_spec])

    @cached_property
    def _rehearse_head(self) -> Callable[..., list[Floats]]:
        def d_pooled(pooled: Any, targets: Any) -> list[Any]:
            with dropout_rewound(self._head):
                return self._differentiate_head(pooled, targets)[2:3]

        return _graph(d_pooled, [self._pooled_spec, self._outputs_spec])

    @cached_property
    def _draw_masks(self) -> Callable[..., list[Floats]]:
        def draw(sizes: Any) -> list[Any]:
            masks = []
            if self._token_dropout:
                masks.append(
                    self._token_dropout(tf.ones([sizes[1], self._embeddings.shape[1]]), training=True)
                )
            for cell in self._cells:
                for mask in (
                    cell.get_dropout_mask(tf.ones([sizes[0], cell.kernel.shape[0]])),
                    cell.get_recurrent_dropout_mask(tf.ones([sizes[0], cell.units])),
                ):
                    if mask is not None:
                        masks.append(tf.stack(keras.tree.flatten(mask)))
                cell.reset_dropout_mask()
                cell.reset_recurrent_dropout_mask()
            return masks

        return _graph(draw, [tf.TensorSpec([2], tf.int32)])

    @cached_property
    def _update(self) -> Callable[..., list[Floats]]:
        embeddings, *others = self.variables
        sizes = [math.prod(variable.shape) for variable in others]

        def apply(d_embeddings: Any, joined: Any) -> list[Any]:
            parts = zip(tf.split(joined, sizes), others, strict=True)
            gradients = [d_embeddings, *(tf.reshape(part, variable.shape) for part, variable in parts)]
            self._optimizer.apply(gradients, self.variables)
            return []

        # XLA fuses the optimizer's arithmetic into one pass over each variable.
        return _graph(apply, [tf.TensorSpec(embeddings.shape), tf.TensorSpec([sum(sizes)])], jit_compile=True)


def _weights(cell: Any) -> list[Any]:
    return [cell.kernel, cell.recurrent_kernel, cell.bias]


def _read(variable: Any) -> Floats:
    """A read-only view. TensorFlow copies a variable before updating it while a view of it is alive."""
    return np.asarray(tf.raw_ops.ReadVariableOp(resource=variable.value.handle, dtype=tf.float32))


def _graph(
    function: Callable[..., list[Any]], specs: list[Any], **options: Any
) -> Callable[..., list[Floats]]:
    """Trace a function of tensors once, into a function of arrays that skips TensorFlow's argument checks."""
    traced = tf.function(function, autograph=False, **options).get_concrete_function(*specs)
    captured = traced.captured_inputs

    def call(*arrays: np.ndarray) -> list[Floats]:
        tensors = [tf.experimental.dlpack.from_dlpack(on_cache_line(array).__dlpack__()) for array in arrays]
        # These graphs are small: handing their operations to other threads would take longer than they do.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            return [np.asarray(tensor) for tensor in traced.inference_fn.call_flat(*tensors, *captured) or ()]

    return call
