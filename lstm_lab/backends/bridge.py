"""Runs a built network on the kernels. Its variables, dropout, head, loss and optimizer stay Keras's."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.backends.adversary import dropout_rewound
from lstm_lab.engine.buffers import Floats, aligned, on_cache_line
from lstm_lab.engine.stack import Batch, Memory, Noise, Tape
from lstm_lab.model.architecture import EMBEDDING, Architecture
from lstm_lab.model.network import Network
from lstm_lab.model.targets import Targets
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.support.private_apis import unchecked
from lstm_lab.text import Sequences

keras, tf = load_keras(), load_tensorflow()
_DROPOUTS = keras.layers.Dropout, keras.layers.SpatialDropout1D


class Step(NamedTuple):
    loss: float
    probabilities: Floats
    gradients: list[Any]  # in the order of `Engine.variables`


class Engine:
    """Trains and runs a network from `build_network`, or one that `recognise` accepts."""

    def __init__(
        self, network: Any, architecture: Architecture, targets: Targets, optimizer: Any = None
    ) -> None:
        self._architecture, self._targets, self._memory = architecture, targets, Memory()
        self.optimizer, self.variables = optimizer, network.trainable_weights
        self._token_dropouts: dict[int, Any] = {}  # by the number of recurrent layers below
        self._layers: list[list[Any]] = []
        self._head: list[Any] = []
        for layer in network.layers:
            if isinstance(layer, keras.layers.Bidirectional):
                self._layers.append([layer.forward_layer, layer.backward_layer])
            elif isinstance(layer, keras.layers.RNN):
                self._layers.append([layer])
            elif isinstance(layer, _DROPOUTS) and len(layer.output.shape) == 3:
                self._token_dropouts[len(self._layers)] = layer
            elif isinstance(layer, keras.layers.Dropout | keras.layers.Dense | keras.layers.Activation):
                self._head.append(layer)
        self._cell_masks = [
            (depth, recurrent)
            for depth, layer in enumerate(self._layers)
            for recurrent in (False, True)
            if any(way.recurrent_dropout if recurrent else way.dropout for way in layer)
        ]
        self._head_variables = [variable for layer in self._head for variable in layer.trainable_weights]
        self._names = architecture.weight_names
        self._joined = aligned((sum(math.prod(variable.shape) for variable in self.variables[1:]) + 1,))
        pooled_width = architecture.units[-1] * len(architecture.directions)
        self._head_specs = [tf.TensorSpec([None, pooled_width]), tf.TensorSpec([None, targets.outputs + 1])]

    def predict(self, rows: Sequences) -> np.ndarray:
        """[rows, classes] probabilities."""
        logits = self._current().logits(rows)
        return self._targets.probabilities(self._targets.logits_by_class(logits))

    def train(
        self, batch: Sequences, wanted: Floats, weights: Floats, rate: float, distances: Floats | None = None
    ) -> tuple[float, float]:
        """Take one optimizer step. Returns the loss and the accuracy before it."""
        step = self.gradients(batch, wanted, weights, self.draw_noise(batch.lengths), distances)
        embeddings, *others = step.gradients
        # Each argument of a call costs time.
        self._update(embeddings, np.concatenate([*others, [rate]], axis=None, out=self._joined))
        return step.loss, float(self._targets.hits(wanted, step.probabilities).mean())

    def gradients(
        self, batch: Sequences, wanted: Floats, weights: Floats, noise: Noise, distances: Floats | None = None
    ) -> Step:
        """With `distances`, each row's word vectors first move that far in the direction of most loss."""
        network = self._current()
        tokens = Batch(network.weights[EMBEDDING], batch.ids, batch.lengths)
        tape = Tape(network.stack, tokens, noise, self._memory, by_row=distances is not None)
        goal = np.concatenate(
            [wanted, weights[:, None]], axis=1, out=aligned((len(batch), wanted.shape[1] + 1))
        )
        if distances is not None:
            tape.perturb(self._rehearse_head(tape.pooled, goal)[0], distances)
        loss, probabilities, d_pooled, *d_head = self._train_head(tape.pooled, goal)
        return Step(float(loss), probabilities, [*tape.backward(d_pooled), *d_head])

    def draw_noise(self, lengths: np.ndarray) -> Noise:
        """The dropout masks that the layers themselves would draw next."""
        if not self._token_dropouts and not self._cell_masks:
            return Noise()
        drawn = iter(self._draw_masks(np.array([len(lengths), lengths.sum()], np.int32)))
        by_token = {
            below - 1: np.repeat(next(drawn)[:, 0], lengths, axis=0) if _is_spatial(layer) else next(drawn)[0]
            for below, layer in self._token_dropouts.items()
        }
        by_row: tuple[dict[int, Floats], ...] = {}, {}
        for depth, recurrent in self._cell_masks:
            by_row[recurrent][depth] = next(drawn)
        return Noise(by_row[0], by_row[1], by_token.pop(-1, None), by_token)

    def _current(self) -> Network:
        return Network(self._architecture, dict(zip(self._names, self._read(), strict=True)))

    @cached_property
    def _read(self) -> Callable[..., list[Floats]]:
        """Read-only views. TensorFlow copies a variable before updating it while a view of it is alive."""
        read = partial(tf.raw_ops.ReadVariableOp, dtype=tf.float32)
        return _graph(lambda: [read(resource=variable.value.handle) for variable in self.variables], [])

    def _differentiate_head(self, pooled: Any, goal: Any) -> list[Any]:
        """`goal` has the wanted outputs, and then each row's weight."""
        with tf.GradientTape() as tape:
            tape.watch(values := pooled)
            for layer in self._head:
                values = layer(values, training=True)
            loss = tf.reduce_mean(keras.losses.get(self._targets.loss)(goal[:, :-1], values) * goal[:, -1])
        sources = [pooled, *(variable.value for variable in self._head_variables)]
        return [loss, values, *tape.gradient(loss, sources)]

    @cached_property
    def _train_head(self) -> Callable[..., list[Floats]]:
        return _graph(self._differentiate_head, self._head_specs)

    @cached_property
    def _rehearse_head(self) -> Callable[..., list[Floats]]:
        def d_pooled(pooled: Any, goal: Any) -> list[Any]:
            with dropout_rewound(self._head):
                return self._differentiate_head(pooled, goal)[2:3]

        return _graph(d_pooled, self._head_specs)

    @cached_property
    def _draw_masks(self) -> Callable[..., list[Floats]]:
        def draw(sizes: Any) -> list[Any]:
            masks = []
            for layer in self._token_dropouts.values():
                shape = (sizes[0], 1) if _is_spatial(layer) else (1, sizes[1])
                masks.append(layer(tf.ones([*shape, layer.output.shape[-1]]), training=True))
            for depth, recurrent in self._cell_masks:
                ways = [_masks_of(way.cell, sizes[0], recurrent) for way in self._layers[depth]]
                groups = max(map(len, ways))
                masks.append(tf.stack([each * (groups // len(each)) for each in ways]))
            return masks

        return _graph(draw, [tf.TensorSpec([2], tf.int32)])

    @cached_property
    def _update(self) -> Callable[..., list[Floats]]:
        embeddings, *others = self.variables
        sizes = [math.prod(variable.shape) for variable in others]

        def apply(d_embeddings: Any, joined: Any) -> list[Any]:
            *pieces, rate = tf.split(joined, [*sizes, 1])
            parts = zip(pieces, others, strict=True)
            self.optimizer.learning_rate = rate[0]
            gradients = [d_embeddings, *(tf.reshape(part, variable.shape) for part, variable in parts)]
            self.optimizer.apply(gradients, self.variables)
            return []

        # XLA fuses the optimizer's arithmetic into one pass over each variable.
        return _graph(
            apply, [tf.TensorSpec(embeddings.shape), tf.TensorSpec([sum(sizes) + 1])], jit_compile=True
        )


def _is_spatial(dropout: Any) -> bool:
    """Whether it draws one mask for a whole text."""
    return isinstance(dropout, keras.layers.SpatialDropout1D)


def _masks_of(cell: Any, rows: Any, recurrent: bool) -> list[Any]:
    """One for all gates, or one for each."""
    ones = tf.ones([rows, cell.units if recurrent else cell.kernel.shape[0]])
    masks = (cell.get_recurrent_dropout_mask if recurrent else cell.get_dropout_mask)(ones)
    cell.reset_dropout_mask()
    cell.reset_recurrent_dropout_mask()
    return keras.tree.flatten(ones if masks is None else masks)


def _graph(
    function: Callable[..., list[Any]], specs: list[Any], **options: Any
) -> Callable[..., list[Floats]]:
    """Trace a function of tensors once, into a function of arrays that skips TensorFlow's argument checks."""
    run = unchecked(tf.function(function, autograph=False, **options).get_concrete_function(*specs))

    def call(*arrays: np.ndarray) -> list[Floats]:
        return run(
            [tf.experimental.dlpack.from_dlpack(on_cache_line(array).__dlpack__()) for array in arrays]
        )

    return call
