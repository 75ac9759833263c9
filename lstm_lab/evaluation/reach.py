"""How far back in a text the training signal reaches."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lstm_lab.errors import DataError, SettingError
from lstm_lab.model.kinds import NetworkModel, OwnModel
from lstm_lab.text import PADDING, Sequences

_BATCH = 64


def gradient_reach(model: Any, texts: Iterable[str]) -> np.ndarray:
    """The gradient's size at the token d places before the end, relative to the last token's, for each d.

    `model` is a fitted TextClassifier. Sizes are medians over the texts, as far back as half of them go.
    """
    if not isinstance(trained := getattr(model, "model_", None), NetworkModel | OwnModel):
        raise SettingError("gradient_reach needs a fitted TextClassifier.")
    sequences = trained.tokenizer.encode(texts)
    if not len(sequences):
        raise DataError("gradient_reach needs at least one text.")
    sizes = []
    for rows in np.split(np.arange(len(sequences)), range(_BATCH, len(sequences), _BATCH)):
        batch = sequences.take(rows)
        if isinstance(trained, OwnModel):
            gradients = _on_keras(model.network_, trained, batch)
        else:
            gradients = token_gradients(trained, batch)
        norms = np.linalg.norm(gradients.astype(np.float64), axis=1)
        sizes += [row[::-1] / row[-1] for row in np.split(norms, np.cumsum(batch.lengths)[:-1]) if row[-1]]
    if not sizes:
        padded = isinstance(trained, OwnModel) and trained.padded_width
        cause = " It fades away in the padding after them: give the Embedding mask_zero=True." * bool(padded)
        raise DataError(f"No gradient reaches these texts' last tokens, which are the yardstick.{cause}")
    limit = int(np.median(sequences.lengths))
    table = np.full((len(sizes), min(limit, max(map(len, sizes)))), np.nan)
    for line, row in zip(table, sizes, strict=True):
        line[: len(row)] = row[:limit]
    return np.nanmedian(table, axis=0)


def token_gradients(model: NetworkModel, rows: Sequences) -> np.ndarray:
    """[tokens, embedding width] the slope of the log-probability of each row's least likely class.

    That class has the gradient that saturation shrinks least.
    """
    from lstm_lab.engine.stack import Batch, Memory, Noise, Tape

    network, targets = model.network, model.targets
    vectors, ids, lengths = network.batch(rows)
    tape = Tape(network.stack, Batch.of_floats(vectors[ids], lengths), Noise(), Memory())
    values = network.head(tape.pooled)
    probabilities = targets.probabilities(targets.logits_by_class(values[-1]))
    least = np.arange(len(targets)) == probabilities.argmin(axis=1)[:, None]
    slope = least * (1 - probabilities) if targets.several else targets.to_output(least - probabilities)
    return tape.backward(network.head.backward(values, slope)[0])[0]


def _on_keras(network: Any, model: OwnModel, rows: Sequences) -> np.ndarray:
    from lstm_lab.backends.embeddings import least_likely_slopes

    ids = rows.padded(model.padded_width)
    return least_likely_slopes(network, ids, model.targets.from_output)[ids != PADDING]
