"""Trains and runs any network on Keras's own layers: on a GPU, for `build=`, and as the reference."""

import logging
from typing import Any

import numpy as np

from lstm_lab.runtime import load_keras
from lstm_lab.text import Sequences
from lstm_lab.training.adversary import Adversary
from lstm_lab.training.batches import padding_groups

keras = load_keras()
# TensorFlow adds up the traces of all Keras models, and takes a few new models for one that keeps retracing.
logging.getLogger("tensorflow").addFilter(lambda record: "Trainer.make_" not in record.getMessage())

_PREDICTION_CELLS = 65_536
_TRAINING_CELLS = 262_144  # a batch that pads to more than this, and mostly with zeros, is cut up
_MOST_PADDING = 8


class InParts(keras.Model):  # type: ignore[name-defined]
    """Runs a network on several padded matrices of different widths as one batch."""

    def __init__(self, network: Any, loss: Any) -> None:
        super().__init__(name="in_parts")
        self.network = network
        self._adversary = Adversary(network, loss)
        self.built = True

    def call(self, parts: tuple[dict[str, Any], ...], training: bool = False) -> Any:
        outputs = [
            self._adversary(**part)
            if training and "words" in part
            else self.network(part["ids"], training=training)
            for part in parts
        ]
        return outputs[0] if len(outputs) == 1 else keras.ops.concatenate(outputs)


def accuracy(targets: Any, probabilities: Any) -> Any:
    """Keras's own would count every soft target of a sigmoid as missed."""
    ops = keras.ops
    if probabilities.shape[-1] == 1:
        return ops.cast(ops.equal(targets > 0.5, probabilities > 0.5), "float32")
    return keras.metrics.categorical_accuracy(targets, probabilities)


def _sum_sparse_gradients(optimizer: Any) -> None:
    """On TensorFlow, an embedding's gradient comes as one slice per token, and Keras squares the slices
    before adding up those of a repeated word. Adam and RMSprop are defined on the sum, as the engine and
    Keras's other back ends have it.
    """
    apply = optimizer.apply

    def apply_summed(gradients: list[Any], variables: list[Any]) -> None:
        pairs = zip(gradients, variables, strict=True)
        apply([g if g is None else keras.ops.add(g, keras.ops.zeros_like(v)) for g, v in pairs], variables)

    optimizer.apply = apply_summed


class Stock:
    """The engine's counterpart. `width` is the fixed padded width of a network that reads its padding."""

    def __init__(self, network: Any, loss: Any, optimizer: Any = None, width: int | None = None) -> None:
        self._model, self._width = InParts(network, loss), width
        if optimizer is not None:
            _sum_sparse_gradients(optimizer)
        # XLA would compile again for each batch's width, and cannot call cuDNN.
        self._model.compile(optimizer, loss, metrics=[accuracy], jit_compile=False)
        self._outputs = network.outputs[0].shape[-1]

    def train(
        self, ids: np.ndarray, lengths: np.ndarray, targets: np.ndarray, distances: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Take one optimizer step. Returns the loss and the accuracy before it."""
        batch, groups = Sequences(ids, lengths), [np.arange(len(lengths))]
        most_cells = max(_TRAINING_CELLS, _MOST_PADDING * len(ids))
        if len(lengths) * int(lengths.max()) > most_cells and not self._width:
            groups = list(padding_groups(lengths, len(ids)))  # few parts: each new count is traced anew
        padded = [(batch.take(rows).padded(self._width), rows) for rows in groups]
        parts = tuple(
            {"ids": part} if distances is None else Adversary.inputs(part, targets[rows], distances[rows])
            for part, rows in padded
        )
        logs = self._model.train_on_batch(parts, targets[np.concatenate(groups)], return_dict=True)
        return logs["loss"], logs["accuracy"]

    def predict(self, ids: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        batch = Sequences(ids, lengths)
        probabilities = np.empty((len(lengths), self._outputs), np.float32)
        for rows in padding_groups(np.maximum(lengths, self._width or 1), _PREDICTION_CELLS):
            probabilities[rows] = self._model.predict_on_batch(
                ({"ids": batch.take(rows).padded(self._width)},)
            )
        return probabilities
