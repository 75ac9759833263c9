"""How far back in a text the training signal reaches."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError, SettingError
from lstm_lab.model.architecture import EMBEDDING
from lstm_lab.model.kinds import NetworkModel
from lstm_lab.text import Sequences

_BATCH = 64


def gradient_reach(model: Any, texts: Iterable[str]) -> np.ndarray:
    """The gradient's size at the token d places before the end, relative to the last token's, for each d.

    `model` is a fitted TextClassifier. Sizes are medians over the texts, as far back as half of them go.
    """
    if not isinstance(trained := getattr(model, "model_", None), NetworkModel):
        raise SettingError(
            "gradient_reach needs a fitted TextClassifier made from settings, not from build=."
        )
    sequences = trained.tokenizer.encode(texts)
    if not len(sequences):
        raise DataError("gradient_reach needs at least one text.")
    sizes = []
    for rows in np.split(np.arange(len(sequences)), range(_BATCH, len(sequences), _BATCH)):
        batch = sequences.take(rows)
        norms = np.linalg.norm(token_gradients(trained, batch).astype(np.float64), axis=1)
        sizes += [row[::-1] / row[-1] for row in np.split(norms, np.cumsum(batch.lengths)[:-1]) if row[-1]]
    limit = int(np.median(sequences.lengths))
    return pd.DataFrame([row[:limit] for row in sizes]).median().to_numpy()


def token_gradients(model: NetworkModel, rows: Sequences) -> np.ndarray:
    """[tokens, embedding width] the slope of the log-probability of each row's least likely class.

    That class has the gradient that saturation shrinks least.
    """
    from lstm_lab.engine.stack import Batch, Memory, Noise, Tape

    network, targets = model.network, model.targets
    tape = Tape(
        network.stack, Batch.of_floats(network.weights[EMBEDDING][rows.ids], rows.lengths), Noise(), Memory()
    )
    *hidden, logits = network.head(tape.pooled)
    probabilities = targets.probabilities(targets.logits_by_class(logits))
    slope = targets.to_output(targets.encode(probabilities.argmin(axis=1)) - probabilities)
    for kernel, _ in reversed(network.architecture.dense_names):
        slope = slope @ network.weights[kernel].T
        if hidden:  # a ReLU passes the gradient only where it is on
            slope *= hidden.pop() > 0
    return tape.backward(slope.astype(np.float32))[0]
