"""Adversarial training on Keras's own layers: the definition that the engine's `Tape.perturb` follows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from lstm_lab.engine import SMALLEST_SQUARE
from lstm_lab.runtime import load_keras, load_tensorflow

keras = load_keras()
ops = keras.ops


@contextmanager
def dropout_rewound(layers: list[Any]) -> Iterator[None]:
    """After this block, the layers draw the dropout masks again that they drew in it."""
    states = [each for layer in layers for each in layer.variables if each.name == "seed_generator_state"]
    before = [ops.copy(state.value) for state in states]
    yield
    for state, value in zip(states, before, strict=True):
        state.assign(value)


class Adversary:
    """Runs a network from `build_network` after moving each row's word vectors to raise its loss most."""

    def __init__(self, network: Any, loss: Callable[[Any, Any], Any]) -> None:
        self._network, self._loss = network, loss

    @staticmethod
    def inputs(ids: np.ndarray, targets: np.ndarray, distances: np.ndarray) -> dict[str, np.ndarray]:
        """What a call takes. `words` numbers each row's distinct words: a repeated word moves as one."""
        _, words = np.unique(ids * np.int64(len(ids)) + np.arange(len(ids))[:, None], return_inverse=True)
        return {
            "ids": ids,
            "words": words.ravel().astype(np.int32),
            "targets": targets,
            "distances": distances,
        }

    def __call__(self, ids: Any, words: Any, targets: Any, distances: Any) -> Any:
        embedded = self._network.get_layer("embedding")(ids)
        with dropout_rewound(self._network.layers):
            slope = _gradient(
                lambda at: ops.mean(self._loss(targets, self._rest([ids, at], training=True))), embedded
            )
        slope = ops.cast(slope, "float32")  # its squares are too small for 16 bits
        by_word = ops.segment_sum(ops.reshape(slope, (-1, slope.shape[-1])), words, ops.shape(words)[0])
        direction = ops.reshape(ops.take(by_word, words, axis=0), ops.shape(slope))
        length = ops.sqrt(ops.maximum(ops.sum(slope * direction, axis=(1, 2)), SMALLEST_SQUARE))
        shift = ops.stop_gradient(direction * (distances / length)[:, None, None])
        return self._rest([ids, embedded + ops.cast(shift, embedded.dtype)], training=True)

    @cached_property
    def _rest(self) -> Any:
        """The network from its embedded tokens on. It takes the ids too, for their mask."""
        network = self._network
        return keras.Model([network.inputs[0], network.get_layer("embedding").output], network.outputs[0])


def _gradient(function: Callable[[Any], Any], at: Any) -> Any:
    """Keras leaves differentiation to its back end."""
    at = ops.stop_gradient(at)
    if keras.backend.backend() == "torch":
        import torch

        return torch.autograd.grad(function(at.requires_grad_()), at)[0]
    with load_tensorflow().GradientTape() as tape:
        tape.watch(at)
        value = function(at)
    return ops.stop_gradient(tape.gradient(value, at))
