"""Kernels that gather, scale, sum and pool the rows of matrices."""

from lstm_lab.engine.buffers import Floats, Indices
from lstm_lab.engine.jit import kernel


@kernel()
def gather_scaled(values: Floats, index: Indices, scales: Floats, owner: Indices, out: Floats) -> None:
    """out = values[index] * scales[owner]"""
    for i in range(len(index)):
        value, scale, result = values[index[i]], scales[owner[i]], out[i]
        for j in range(len(result)):
            result[j] = value[j] * scale[j]


@kernel()
def scatter_scaled(values: Floats, index: Indices, scales: Floats, owner: Indices, totals: Floats) -> None:
    """totals[index] += values * scales[owner], where an index may repeat."""
    for i in range(len(index)):
        value, scale, total = values[i], scales[owner[i]], totals[index[i]]
        for j in range(len(scale)):
            total[j] += value[j] * scale[j]


@kernel()
def add_squares(values: Floats, owner: Indices, totals: Floats) -> None:
    """totals[owner] += values ** 2"""
    for i in range(len(owner)):
        value, total = values[i], totals[owner[i]]
        for j in range(len(total)):
            total[j] += value[j] * value[j]


@kernel()
def pool_max(values: Floats, owner: Indices, best: Floats) -> None:
    for i in range(len(owner)):
        value, top = values[i], best[owner[i]]
        for j in range(len(top)):
            top[j] = top[j] if value[j] <= top[j] else value[j]


@kernel()
def unpool_max(
    values: Floats, owner: Indices, best: Floats, d_best: Floats, ties: Floats, out: Floats
) -> None:
    """Hand each maximum's gradient to the tokens that reach it, in equal shares. `ties` starts at zero."""
    for i in range(len(owner)):
        value, top, count = values[i], best[owner[i]], ties[owner[i]]
        for j in range(len(top)):
            count[j] += value[j] == top[j]
    for i in range(len(owner)):
        value, top, count, gradient, result = (
            values[i],
            best[owner[i]],
            ties[owner[i]],
            d_best[owner[i]],
            out[i],
        )
        for j in range(len(top)):
            result[j] = gradient[j] / count[j] * (value[j] == top[j])
