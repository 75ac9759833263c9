"""From a state for each token to a vector for each row, and back."""

import numpy as np

from lstm_lab.engine.buffers import Floats, Indices
from lstm_lab.engine.layout import Layout
from lstm_lab.engine.rows import gather_scaled, pool_max, scatter_scaled, unpool_max


def pool(kind: str, outputs: Floats, layout: Layout) -> Floats:
    """[tokens, directions, units] to [rows, directions * units]."""
    tokens = outputs.reshape(len(layout), -1)
    shape = len(layout.rows), tokens.shape[1]
    if kind == "last":
        return outputs[_last_read(outputs, layout)].reshape(shape)
    if kind == "max":
        pooled = np.full(shape, -np.inf, np.float32)
        pool_max(tokens, layout.owner, pooled)
    else:
        pooled = np.zeros(shape, np.float32)
        scatter_scaled(tokens, layout.owner, _shares(layout, shape), layout.owner, pooled)
    return pooled


def unpool(kind: str, outputs: Floats, layout: Layout, pooled: Floats, d_pooled: Floats, out: Floats) -> None:
    """Write the gradient of `outputs` into `out`."""
    d_tokens = out.reshape(len(layout), -1)
    if kind == "last":
        out.fill(0.0)
        out[_last_read(outputs, layout)] = d_pooled.reshape(-1, *outputs.shape[1:])
    elif kind == "max":
        ties = np.zeros_like(pooled)
        unpool_max(outputs.reshape(d_tokens.shape), layout.owner, pooled, d_pooled, ties, d_tokens)
    else:
        gather_scaled(d_pooled, layout.owner, _shares(layout, pooled.shape), layout.owner, d_tokens)


def _last_read(outputs: Floats, layout: Layout) -> tuple[Indices, np.ndarray]:
    """Where each direction ends: at a row's last token going forwards, and at its first going backwards."""
    first = layout.orders[0][: len(layout.rows)]
    ends = np.stack([layout.orders[1][first], first], axis=1)
    return ends[:, : outputs.shape[1]], np.arange(outputs.shape[1])


def _shares(layout: Layout, shape: tuple[int, ...]) -> Floats:
    return np.full(shape, 1.0 / layout.lengths[:, None], np.float32)
