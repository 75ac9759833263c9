"""Kernels that gather, scale and sum the rows of matrices."""

import numpy as np

from lstm_lab.engine import SMALLEST_SQUARE
from lstm_lab.engine.buffers import Floats, Indices
from lstm_lab.engine.jit import kernel
from lstm_lab.engine.lanes import LANES, load, spread, total_of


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
def add_rows(values: Floats, index: Indices, totals: Floats) -> None:
    """totals[index] += values"""
    for i in range(len(index)):
        value, total = values[i], totals[index[i]]
        for j in range(len(total)):
            total[j] += value[j]


@kernel()
def move_rows(slopes: Floats, owner: Indices, distances: Floats, values: Floats) -> None:
    """Move each owner's rows of `values`, which are neighbours, its distance along their `slopes`."""
    first, width = 0, values.shape[1]
    for end in range(1, len(owner) + 1):
        if end < len(owner) and owner[end] == owner[first]:
            continue
        squares = spread(slopes, first, 0) * 0.0
        for i in range(first, end):
            for j in range(0, slopes.shape[1], LANES):
                squares = squares + load(slopes, i, j) * load(slopes, i, j)
        scale = np.float32(distances[owner[first]] / np.sqrt(max(total_of(squares), SMALLEST_SQUARE)))
        for i in range(first, end):
            value, slope = values[i], slopes[i]
            for j in range(width):
                value[j] += scale * slope[j]
        first = end
