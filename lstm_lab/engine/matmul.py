"""Matrix products against a right-hand side that is packed once and used at every time step.

BLAS packs both operands anew in each call, which takes most of the time when a step has few rows.
Here a row's result also never depends on the other rows, or on a thread count.
"""

from typing import Any

import numpy as np

from lstm_lab.engine.buffers import Floats, aligned
from lstm_lab.engine.jit import Matrix, Panels, inline, kernel
from lstm_lab.engine.lanes import LANES, load, spread, store

PANEL = 2 * LANES  # columns computed at once; every matrix that is written is a multiple of this wide
_TILE_ROWS = 6  # 12 accumulators and 3 operands fit the 16 registers of AVX2
_BLOCK_ROWS = 8 * _TILE_ROWS
_BLOCK_DEPTH = 80  # tokens whose inputs and deltas fit the first-level cache together


def padded(width: int) -> int:
    return -(-width // PANEL) * PANEL


def pack(matrix: Floats) -> Floats:
    """Cut a matrix into contiguous panels of PANEL columns, filling the last with zeros."""
    panels = aligned((padded(matrix.shape[1]) // PANEL, len(matrix), PANEL))
    _pack(matrix, panels)
    return panels


class Affine:
    """A dense layer's product and bias."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        self._panels, self._width = pack(weights), len(bias)
        self._bias = np.pad(bias, (0, padded(len(bias)) - len(bias)))[None]

    def __call__(self, inputs: Floats) -> Floats:
        outputs = aligned((len(inputs), self._bias.shape[1]))
        multiply(inputs, self._panels, self._bias, outputs)
        return outputs[:, : self._width]


@kernel(Matrix.copy(readonly=True), Panels)
def _pack(matrix: Floats, panels: Floats) -> None:
    for panel in range(len(panels)):
        first = panel * PANEL
        filled = min(PANEL, matrix.shape[1] - first)
        for row in range(len(matrix)):
            for column in range(filled):
                panels[panel, row, column] = matrix[row, np.uintp(first + column)]
            for column in range(filled, PANEL):
                panels[panel, row, column] = 0.0


@inline
def _load_pair(matrix: Floats, row: int, column: int) -> Any:
    return load(matrix, row, column), load(matrix, row, column + LANES)


@inline
def _store_pair(matrix: Floats, row: int, column: int, pair: Any) -> None:
    store(matrix, row, column, pair[0])
    store(matrix, row, column + LANES, pair[1])


@inline
def _add_scaled(total: Any, factor: Any, pair: Any) -> Any:
    return total[0] + factor * pair[0], total[1] + factor * pair[1]


@inline
def _tile(
    height: int, left: Floats, panel: Floats, start: Floats, out: Floats, top: int, column: int
) -> None:
    """`height` rows by PANEL columns, summed in registers.

    `height` is a constant at each call. Rows past it repeat the last row, and the compiler merges them.
    """
    last = top + height - 1
    r0, r1, r2 = top, top + min(1, height - 1), top + min(2, height - 1)
    r3, r4, r5 = top + min(3, height - 1), top + min(4, height - 1), last
    each = 1 if len(start) > 1 else 0
    t0, t1 = _load_pair(start, r0 * each, column), _load_pair(start, r1 * each, column)
    t2, t3 = _load_pair(start, r2 * each, column), _load_pair(start, r3 * each, column)
    t4, t5 = _load_pair(start, r4 * each, column), _load_pair(start, r5 * each, column)
    for k in range(left.shape[1]):
        pair = _load_pair(panel, k, 0)
        t0 = _add_scaled(t0, spread(left, r0, k), pair)
        t1 = _add_scaled(t1, spread(left, r1, k), pair)
        t2 = _add_scaled(t2, spread(left, r2, k), pair)
        t3 = _add_scaled(t3, spread(left, r3, k), pair)
        t4 = _add_scaled(t4, spread(left, r4, k), pair)
        t5 = _add_scaled(t5, spread(left, r5, k), pair)
    for offset, total in enumerate((t0, t1, t2, t3, t4, t5)):
        if offset < height:
            _store_pair(out, top + offset, column, total)


@kernel(Matrix, Panels, Matrix, Matrix)
def multiply(left: Floats, panels: Floats, start: Floats, out: Floats) -> None:
    """out = start + left @ unpacked(panels), where `start` is one row for all, or shaped like `out`."""
    for block in range(0, len(left), _BLOCK_ROWS):
        end = min(block + _BLOCK_ROWS, len(left))
        for index in range(len(panels)):
            panel, column, top = panels[index], index * PANEL, block
            while top < end:
                rest = end - top
                if rest == 6 or rest > 8:
                    _tile(6, left, panel, start, out, top, column)
                    top += 6
                elif rest == 5:
                    _tile(5, left, panel, start, out, top, column)
                    top += 5
                elif rest >= 4:  # 4 + 4 and 4 + 3 keep the CPU busier than 6 + 2 and 6 + 1
                    _tile(4, left, panel, start, out, top, column)
                    top += 4
                elif rest == 3:
                    _tile(3, left, panel, start, out, top, column)
                    top += 3
                elif rest == 2:
                    _tile(2, left, panel, start, out, top, column)
                    top += 2
                else:
                    _tile(1, left, panel, start, out, top, column)
                    top += 1


@kernel(Matrix, Matrix, Matrix, Matrix)
def add_weight_gradient(inputs: Floats, deltas: Floats, weights: Floats, bias: Floats) -> None:
    """weights += inputs.T @ deltas, and bias += the sum of deltas' rows."""
    for top in range(0, len(inputs), _BLOCK_DEPTH):
        left, block = inputs[top : top + _BLOCK_DEPTH].T, deltas[top : top + _BLOCK_DEPTH]
        for column in range(0, deltas.shape[1], PANEL):
            part = weights[:, column:]
            multiply(left, block[np.newaxis, :, column:], part, part)
            total = _load_pair(bias, 0, column)
            for k in range(len(block)):
                total = _add_scaled(total, 1.0, _load_pair(block, k, column))
            _store_pair(bias, 0, column, total)
