"""Adversarial training on Keras's own layers: the definition that the engine's `Tape.perturb` follows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lstm_lab.backends.embeddings import first_embedding, shifted, token_slopes
from lstm_lab.engine import SMALLEST_SQUARE
from lstm_lab.runtime import load_keras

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
    """Runs a network after moving each row's word vectors to raise its loss most."""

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
        network, embedding = self._network, first_embedding(self._network, "adversarial")
        with dropout_rewound(network.layers):
            slope = token_slopes(
                embedding, ids, lambda: ops.mean(self._loss(targets, network(ids, training=True)))
            )
        by_word = ops.segment_sum(ops.reshape(slope, (-1, slope.shape[-1])), words, ops.shape(words)[0])
        direction = ops.reshape(ops.take(by_word, words, axis=0), ops.shape(slope))
        length = ops.sqrt(ops.maximum(ops.sum(slope * direction, axis=(1, 2)), SMALLEST_SQUARE))
        with shifted(embedding, ops.stop_gradient(direction * (distances / length)[:, None, None])):
            return network(ids, training=True)
