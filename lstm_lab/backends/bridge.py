"""Runs a built network on the kernels. Its variables, seeds, loss and optimizer stay Keras's."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.backends.dropouts import Dropouts
from lstm_lab.engine.buffers import Floats, aligned, on_cache_line
from lstm_lab.engine.stack import Memory, Noise, Tape
from lstm_lab.model.architecture import Architecture
from lstm_lab.model.network import Network
from lstm_lab.model.targets import Targets
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.support.private_apis import unchecked
from lstm_lab.text import Sequences

keras, tf = load_keras(), load_tensorflow()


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
        self._names, self._dropouts = architecture.weight_names, Dropouts(network)
        self._tables = 0 if architecture.encoder else 1  # an embedding's gradient is too large to copy
        self._sizes = [math.prod(variable.shape) for variable in self.variables[self._tables :]]
        self._joined = aligned((sum(self._sizes) + 1,))
        self._scored = aligned((0, 0))

    def predict(self, rows: Sequences) -> np.ndarray:
        """[rows, classes] probabilities."""
        logits = self._current()[0].logits(rows)
        return self._targets.probabilities(self._targets.logits_by_class(logits))

    def train(
        self, batch: Sequences, wanted: Floats, weights: Floats, rate: float, distances: Floats | None = None
    ) -> tuple[float, float]:
        """Take one optimizer step. Returns the loss and the accuracy before it."""
        with np.errstate(invalid="ignore", over="ignore"):  # the loop reports divergence
            step = self.gradients(batch, wanted, weights, distances=distances)
        tables, others = step.gradients[: self._tables], step.gradients[self._tables :]
        # Each argument of a call costs time.
        self._update(*tables, np.concatenate([*others, [rate]], axis=None, out=self._joined))
        return step.loss, np.count_nonzero(self._targets.hits(wanted, step.probabilities)) / len(batch)

    def gradients(
        self,
        batch: Sequences,
        wanted: Floats,
        weights: Floats,
        noise: Noise | None = None,
        distances: Floats | None = None,
    ) -> Step:
        """With `distances`, each row's word vectors first move that far in the direction of most loss."""
        network, seeds = self._current()
        noise = noise or self._dropouts.noise(seeds, batch.lengths)
        tokens, masks = network.batch(batch), noise.head_masks
        tape = Tape(network.stack, tokens, noise, self._memory, by_row=distances is not None)
        if distances is not None:
            values = network.head(tape.pooled, masks)
            slopes = self._loss(values[-1], wanted, weights)[2]
            tape.perturb(network.head.backward(values, slopes, masks)[0], distances)
        values = network.head(tape.pooled, masks)
        loss, probabilities, slopes = self._loss(values[-1], wanted, weights)
        d_pooled, *d_head = network.head.backward(values, slopes, masks, learn=True)
        return Step(loss, probabilities, [*tape.backward(d_pooled, bool(self._tables)), *d_head])

    def _current(self) -> tuple[Network, list[np.ndarray]]:
        """The weights, and the states of the seed generators."""
        values, count = self._read(), len(self._names)
        weights = dict(zip(self._names, values[:count], strict=True))
        return Network(self._architecture, weights), values[count:]

    @cached_property
    def _read(self) -> Callable[..., list[Floats]]:
        """Read-only views. TensorFlow copies a variable before updating it while a view of it is alive."""
        variables = [each.value for each in (*self.variables, *self._dropouts.states)]
        read = tf.raw_ops.ReadVariableOp
        return _graph(lambda: [read(resource=each.handle, dtype=each.dtype) for each in variables], [])

    def _loss(self, logits: Floats, wanted: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """The mean loss, the output layer's values, and the logits' gradient."""
        rows, outputs = logits.shape
        if rows > len(self._scored):  # XLA compiles for one shape, so smaller batches get rows without weight
            self._scored = aligned((rows, 2 * outputs + 1))
            self._score = _scorer(self._targets.loss, self._targets.activation, rows, outputs)
        np.concatenate([logits, wanted, weights[:, None] / rows], axis=1, out=self._scored[:rows])
        self._scored[rows:] = 0
        found = self._score(self._scored)[0][:rows]
        return float(found[:, -1].sum()), found[:, :outputs], found[:, outputs:-1]

    @cached_property
    def _update(self) -> Callable[..., list[Floats]]:
        tables, others = self.variables[: self._tables], self.variables[self._tables :]

        def apply(*given: Any) -> list[Any]:
            *pieces, rate = tf.split(given[-1], [*self._sizes, 1])
            parts = zip(pieces, others, strict=True)
            self.optimizer.learning_rate = rate[0]
            gradients = [*given[:-1], *(tf.reshape(part, variable.shape) for part, variable in parts)]
            self.optimizer.apply(gradients, self.variables)
            for state, draws in zip(self._dropouts.states, self._dropouts.draws, strict=True):
                state.assign_add([0, draws])
            return []

        # XLA fuses the optimizer's arithmetic into one pass over each variable.
        return _graph(apply, [each.shape for each in (*tables, self._joined)], jit_compile=True)


@lru_cache(maxsize=32)  # it holds no variable, so fits share it, and its compiling
def _scorer(loss: str, activation: str, rows: int, outputs: int) -> Callable[..., list[Floats]]:
    """From each row's logits, wanted outputs and weight to its outputs, its logits' gradient and its loss."""

    def score(joined: Any) -> list[Any]:
        logits, wanted, weights = tf.split(joined, [outputs, outputs, 1], axis=1)
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = keras.losses.get(loss)(wanted, logits, from_logits=True)[:, None] * weights
        values = keras.activations.get(activation)(logits)
        return [tf.concat([values, tape.gradient(losses, logits), losses], axis=1)]

    return _graph(score, [(rows, 2 * outputs + 1)], jit_compile=True)


def _graph(
    function: Callable[..., list[Any]], shapes: list[Any], **options: Any
) -> Callable[..., list[Floats]]:
    """Trace a function of float tensors once, into a function of arrays."""
    traced = tf.function(function, autograph=False, **options)
    run = unchecked(traced.get_concrete_function(*map(tf.TensorSpec, shapes)))

    def call(*arrays: np.ndarray) -> list[Floats]:
        return run(
            [tf.experimental.dlpack.from_dlpack(on_cache_line(array).__dlpack__()) for array in arrays]
        )

    return call
