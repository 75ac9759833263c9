"""Trains and runs any network on Keras's own layers: on a GPU, for `build=`, and as the reference."""

from typing import Any

import numpy as np

from lstm_lab.runtime import load_keras
from lstm_lab.text import Sequences
from lstm_lab.training.batches import padding_groups

keras = load_keras()

_PREDICTION_CELLS = 65_536
_TRAINING_CELLS = 262_144  # a batch that pads to more than this, and mostly with zeros, is cut up
_MOST_PADDING = 8


class _Parts(keras.Model):
    """Runs a network on several padded matrices of different widths as one batch."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.built = True

    def call(self, parts: tuple[Any, ...], training: bool = False) -> Any:
        outputs = [self.network(part, training=training) for part in parts]
        return outputs[0] if len(outputs) == 1 else keras.ops.concatenate(outputs)


class Stock:
    """The engine's counterpart. `width` is the fixed padded width of a network that reads its padding."""

    def __init__(self, network: Any, loss: Any, optimizer: Any = None, width: int | None = None) -> None:
        self._model, self._width = _Parts(network), width
        # XLA would compile again for each batch's width, and cannot call cuDNN.
        self._model.compile(optimizer, loss, metrics=["accuracy"], jit_compile=False)
        self._outputs = network.outputs[0].shape[-1]

    def train(self, ids: np.ndarray, lengths: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
        """Take one optimizer step. Returns the loss and the accuracy before it."""
        batch, groups = Sequences(ids, lengths), [np.arange(len(lengths))]
        most_cells = max(_TRAINING_CELLS, _MOST_PADDING * len(ids))
        if len(lengths) * int(lengths.max()) > most_cells and not self._width:
            groups = list(padding_groups(lengths, int(lengths.max())))
        parts = tuple(batch.take(rows).padded(self._width) for rows in groups)
        logs = self._model.train_on_batch(parts, targets[np.concatenate(groups)], return_dict=True)
        return logs["loss"], logs["accuracy"]

    def predict(self, ids: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        batch = Sequences(ids, lengths)
        probabilities = np.empty((len(lengths), self._outputs), np.float32)
        for rows in padding_groups(np.maximum(lengths, self._width or 1), _PREDICTION_CELLS):
            probabilities[rows] = self._model.predict_on_batch((batch.take(rows).padded(self._width),))
        return probabilities
