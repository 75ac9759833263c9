"""How far back in a text the training signal reaches."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError, SettingError

_BATCH = 64


def gradient_reach(model: Any, texts: Iterable[str]) -> np.ndarray:
    """The gradient's size at the token d places before the end, relative to the last token's, for each d.

    `model` is a fitted TextClassifier. Sizes are medians over the texts, as far back as half of them go.
    """
    from lstm_lab.engine.bridge import Engine
    from lstm_lab.engine.encoder import Noise
    from lstm_lab.models.network import keep_masks, keras, seeded

    if model.fitted_settings_["build"]:
        raise SettingError("gradient_reach needs a model made from settings, not from build=.")
    sequences = model.vectorizer_.encode(texts)
    if not len(sequences):
        raise DataError("gradient_reach needs at least one text.")
    # A copy, so that the head's dropout draws the same each time.
    with seeded(0), warnings.catch_warnings(action="ignore"):
        network = keep_masks(keras.models.clone_model(model.network_))
    network.set_weights(model.network_.get_weights())
    engine = Engine(
        network, loss=lambda chosen, scores: keras.ops.sum(chosen * keras.ops.log(scores + 1e-30))
    )
    width, outputs = network.get_layer("embedding").output_dim, network.outputs[0].shape[-1]
    sizes = []
    for rows in np.split(np.arange(len(sequences)), range(_BATCH, len(sequences), _BATCH)):
        batch = sequences.take(rows)
        # The least likely class has the gradient that saturation shrinks least.
        chosen = np.eye(outputs, dtype=np.float32)[engine.predict(batch.ids, batch.lengths).argmin(axis=1)]
        each_token = Noise(token_masks=np.ones((len(batch.ids), width), np.float32))
        gradient = engine.gradients(batch.ids, batch.lengths, chosen, each_token).tape.token_gradients()
        norms = np.linalg.norm(np.asarray(gradient, np.float64), axis=1)
        sizes += [row[::-1] / row[-1] for row in np.split(norms, np.cumsum(batch.lengths)[:-1]) if row[-1]]
    limit = int(np.median(sequences.lengths))
    return pd.DataFrame([row[:limit] for row in sizes]).median().to_numpy()
