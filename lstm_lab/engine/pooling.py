"""From a state for each token to a vector for each row of the batch, and back."""

from lstm_lab.engine.buffers import Floats
from lstm_lab.engine.jit import inline, kernel
from lstm_lab.engine.lanes import LANES, if_less, load, store
from lstm_lab.engine.layout import Layout

_LAST, _MAX, _MEAN = range(3)
POOLINGS = {"last": _LAST, "max": _MAX, "mean": _MEAN}


@inline
def _last_read(layout: Layout, row: int, way: int) -> int:
    """A direction ends at a row's last token going forwards, and at its first going backwards."""
    return layout.orders[1 - way, row]


@kernel()
def pool(kind: int, layout: Layout, outputs: Floats, pooled: Floats) -> None:
    """[tokens, directions, units] into the shard's rows of [rows, directions, units]."""
    _, ways, units = outputs.shape
    for row in range(len(layout.rows)):
        for way in range(ways):
            for j in range(0, units, LANES):
                first = load(outputs[_last_read(layout, row, way) if kind == _LAST else row], way, j)
                store(
                    pooled[layout.rows[row]], way, j, first / layout.lengths[row] if kind == _MEAN else first
                )
    for step in range(1, 0 if kind == _LAST else len(layout.starts) - 1):
        for row in range(layout.starts[step + 1] - layout.starts[step]):
            state, total = outputs[layout.starts[step] + row], pooled[layout.rows[row]]
            for way in range(ways):
                for j in range(0, units, LANES):
                    new, old = load(state, way, j), load(total, way, j)
                    # In this order of comparison, a NaN in a later state shows.
                    store(
                        total,
                        way,
                        j,
                        if_less(new, old, old, new) if kind == _MAX else old + new / layout.lengths[row],
                    )


@kernel()
def unpool(
    kind: int, layout: Layout, outputs: Floats, pooled: Floats, d_pooled: Floats, shares: Floats, out: Floats
) -> None:
    """Write the gradient of `outputs` into `out`. Tokens that tie for a maximum share its gradient.

    `shares` is scratch, shaped like `pooled`.
    """
    tokens, ways, units = outputs.shape
    for row in range(len(layout.rows)):
        shares[layout.rows[row]].fill(0.0 if kind == _MAX else layout.lengths[row])
    for token in range(tokens if kind == _MAX else 0):
        top, ties = pooled[layout.owner[token]], shares[layout.owner[token]]
        for way in range(ways):
            for j in range(0, units, LANES):
                tied = if_less(load(outputs[token], way, j), load(top, way, j), 0.0, 1.0)
                store(ties, way, j, load(ties, way, j) + tied)
    if kind == _LAST:
        out.fill(0.0)
    for row in range(len(layout.rows)):
        gradient, share = d_pooled[layout.rows[row]], shares[layout.rows[row]]
        for way in range(ways):
            for j in range(0, units, LANES):
                if kind == _LAST:
                    store(out[_last_read(layout, row, way)], way, j, load(gradient, way, j))
                else:
                    store(share, way, j, load(gradient, way, j) / load(share, way, j))
    for token in range(0 if kind == _LAST else tokens):
        top, share = pooled[layout.owner[token]], shares[layout.owner[token]]
        for way in range(ways):
            for j in range(0, units, LANES):
                part = load(share, way, j)
                if kind == _MAX:
                    part = if_less(load(outputs[token], way, j), load(top, way, j), 0.0, part)
                store(out[token], way, j, part)
