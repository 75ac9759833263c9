"""Chooses what computes a network: the CPU engine or Keras's own layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lstm_lab.models.network import cross_entropy
from lstm_lab.models.ngrams import NGramModel
from lstm_lab.runtime import has_gpu, load_keras
from lstm_lab.text import Sequences
from lstm_lab.training.ngrams import ngram_logits

ENGINE_PATH = "cpu-engine"


@dataclass
class Runner:
    """A network, and the path that it is computed on: cpu-engine, keras-cpu, keras-gpu or keras-cudnn."""

    network: Any
    path: str
    optimizer: Any = None
    width: int | None = None
    class_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        loss = cross_entropy(self.network, self.class_weights)
        self._outputs = self.network.outputs[0].shape[-1]
        self.n_classes = max(self._outputs, 2)
        self._shortcut = NGramModel.inside(self.network) if self.path == ENGINE_PATH else None
        self._steps: Any
        if self.path == ENGINE_PATH:
            from lstm_lab.engine.bridge import Engine

            self._steps = Engine(self.network, loss, self.optimizer)
        else:
            from lstm_lab.training.stock import Stock

            self._steps = Stock(self.network, loss, self.optimizer, self.width)
        if self.optimizer is not None:
            self.optimizer.build(self.network.trainable_variables)

    def train(self, batch: Sequences, targets: np.ndarray, push: float = 0.0) -> tuple[float, float]:
        """One optimizer step towards [rows, classes] probabilities. Returns the loss and the accuracy.

        With `push`, an adversary first moves the word vectors, by about that distance for each token.
        """
        distances = (push * np.sqrt(batch.lengths)).astype(np.float32) if push else None
        return self._steps.train(batch.ids, batch.lengths, targets[:, -self._outputs :], distances)

    def predict(self, rows: Sequences) -> np.ndarray:
        """[rows, classes] probabilities, for a sigmoid too."""
        if not len(rows):
            return np.empty((0, self.n_classes))
        shortcut = [ngram_logits(self._shortcut, rows)] if self._shortcut else []
        scores = self._steps.predict(rows.ids, rows.lengths, *shortcut)
        scores = scores.astype(np.float64)
        return (
            np.hstack([1 - scores, scores]) if self._outputs == 1 else scores / scores.sum(1, keepdims=True)
        )


def choose_path(network: Any, engine_allowed: bool) -> str:
    if has_gpu():
        return "keras-cudnn" if all(cudnn_conditions(network).values()) else "keras-gpu"
    supported = load_keras().backend.backend() == "tensorflow" and network.compute_dtype == "float32"
    return ENGINE_PATH if engine_allowed and supported else "keras-cpu"


def cudnn_conditions(network: Any) -> dict[str, bool]:
    """What cuDNN asks of the recurrent layers, and whether all of this network's comply."""
    keras = load_keras()
    layers = [layer for layer in network._flatten_layers() if isinstance(layer, keras.layers.RNN)]
    gated = [layer for layer in layers if isinstance(layer, keras.layers.LSTM | keras.layers.GRU)]
    return {
        "the layers are LSTM or GRU": bool(layers) and len(gated) == len(layers),
        "the activation is tanh": all(layer.activation is keras.activations.tanh for layer in gated),
        "the gates are sigmoids": all(
            layer.recurrent_activation is keras.activations.sigmoid for layer in gated
        ),
        "there is no recurrent dropout": not any(layer.recurrent_dropout for layer in gated),
        "the time loop is not unrolled": not any(layer.unroll for layer in gated),
        "biases are on": all(layer.use_bias for layer in gated),
        "a GRU resets after its product": all(getattr(layer, "reset_after", True) for layer in gated),
        "cuDNN is not switched off": all(layer.use_cudnn for layer in gated),
    }
