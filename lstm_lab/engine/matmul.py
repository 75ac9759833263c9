"""Matrix products against a right-hand side that is packed once and used at every time step.

BLAS packs both operands anew in each call, which takes most of the time when a step has few rows.
Here a row's result also never depends on the other rows, or on a thread count.
"""

from typing import Any

import numpy as np

from lstm_lab.engine.buffers import Floats, aligned
from lstm_lab.engine.jit import Matrix, Panels, inline, kernel
from lstm_lab.engine.lanes import LANES, REGISTERS, load, padded, spread, store

_TILE_PANELS = REGISTERS // 8  # six rows of sums and the operands then just fit the registers
_BLOCK_ROWS = 48
BLOCK_DEPTH = 65  # tokens whose inputs and deltas fit the first-level cache together


def pack(matrices: list[Floats]) -> Floats:
    """[matrices, panels, rows, LANES]: each cut into panels of LANES columns, the last filled with zeros."""
    rows, columns = matrices[0].shape
    packed = aligned((len(matrices), padded(columns) // LANES, rows, LANES))
    for matrix, panels in zip(matrices, packed, strict=True):
        _pack(matrix, panels)
    return packed


@kernel(Matrix.copy(readonly=True), Panels)
def _pack(matrix: Floats, panels: Floats) -> None:
    for panel in range(len(panels)):
        first = panel * LANES
        filled = min(LANES, matrix.shape[1] - first)
        for row in range(len(matrix)):
            if filled == LANES and matrix.strides[1] == 4:
                store(panels[panel], row, 0, load(matrix, row, first))
            else:
                store(panels[panel], row, 0, 0.0)
                for column in range(filled):
                    panels[panel, row, column] = matrix[row, np.uintp(first + column)]


@inline
def _load_row(count: int, matrix: Floats, row: int, column: int) -> Any:
    """Four vectors, of which those past `count` repeat the last. The compiler merges such repeats."""
    return (
        load(matrix, row, column),
        load(matrix, row, column + LANES * min(1, count - 1)),
        load(matrix, row, column + LANES * min(2, count - 1)),
        load(matrix, row, column + LANES * min(3, count - 1)),
    )


@inline
def _add_scaled(total: Any, factor: Any, row: Any) -> Any:
    a, b, c, d = total
    return a + factor * row[0], b + factor * row[1], c + factor * row[2], d + factor * row[3]


@inline
def _tile(
    height: int, count: int, left: Floats, panels: Floats, start: Floats, out: Floats, top: int, first: int
) -> None:
    """`height` rows by `count` panels, summed in registers. Both are constants at each call."""
    last, column, each = min(top + height, len(left)) - 1, first * LANES, 1 if len(start) > 1 else 0
    r0, r1, r2 = top, min(top + min(1, height - 1), last), min(top + min(2, height - 1), last)
    r3, r4, r5 = min(top + min(3, height - 1), last), min(top + min(4, height - 1), last), last
    t0, t1 = _load_row(count, start, r0 * each, column), _load_row(count, start, r1 * each, column)
    t2, t3 = _load_row(count, start, r2 * each, column), _load_row(count, start, r3 * each, column)
    t4, t5 = _load_row(count, start, r4 * each, column), _load_row(count, start, r5 * each, column)
    p0, p1 = panels[first], panels[first + min(1, count - 1)]
    p2, p3 = panels[first + min(2, count - 1)], panels[first + min(3, count - 1)]
    for k in range(left.shape[1]):
        right = load(p0, k, 0), load(p1, k, 0), load(p2, k, 0), load(p3, k, 0)
        t0 = _add_scaled(t0, spread(left, r0, k), right)
        t1 = _add_scaled(t1, spread(left, r1, k), right)
        t2 = _add_scaled(t2, spread(left, r2, k), right)
        t3 = _add_scaled(t3, spread(left, r3, k), right)
        t4 = _add_scaled(t4, spread(left, r4, k), right)
        t5 = _add_scaled(t5, spread(left, r5, k), right)
    _store_row(height > 0, count, out, r0, column, t0)
    _store_row(height > 1, count, out, r1, column, t1)
    _store_row(height > 2, count, out, r2, column, t2)
    _store_row(height > 3, count, out, r3, column, t3)
    _store_row(height > 4, count, out, r4, column, t4)
    _store_row(height > 5, count, out, r5, column, t5)


@inline
def _store_row(wanted: bool, count: int, matrix: Floats, row: int, column: int, values: Any) -> None:
    if wanted:
        store(matrix, row, column, values[0])
        if count > 1:
            store(matrix, row, column + LANES, values[1])
        if count > 2:
            store(matrix, row, column + 2 * LANES, values[2])
            store(matrix, row, column + 3 * LANES, values[3])


@inline
def _strip(
    count: int, left: Floats, panels: Floats, start: Floats, out: Floats, top: int, first: int
) -> None:
    """One block of rows. Four and four keep the CPU busier than six and two."""
    end = min(top + _BLOCK_ROWS, len(left))
    while top < end:
        rest = end - top
        if count < _TILE_PANELS or rest > 8 or 4 < rest <= 6:
            _tile(6, count, left, panels, start, out, top, first)
            top += 6
        elif rest > 2:
            _tile(4, count, left, panels, start, out, top, first)
            top += 4
        elif rest == 2:
            _tile(2, count, left, panels, start, out, top, first)
            top += 2
        else:
            _tile(1, count, left, panels, start, out, top, first)
            top += 1


@kernel(Matrix, Panels, Matrix, Matrix)
def multiply(left: Floats, panels: Floats, start: Floats, out: Floats) -> None:
    """out = start + left @ unpacked(panels), where `start` is one row for all, or shaped like `out`."""
    for block in range(0, len(left), _BLOCK_ROWS):
        first = 0
        while first < len(panels):
            if len(panels) - first >= _TILE_PANELS:
                _strip(_TILE_PANELS, left, panels, start, out, block, first)
                first += _TILE_PANELS
            elif _TILE_PANELS > 2 and len(panels) - first >= 2:
                _strip(2, left, panels, start, out, block, first)
                first += 2
            else:
                _strip(1, left, panels, start, out, block, first)
                first += 1


@kernel(Matrix, Matrix, Matrix, Matrix, Panels)
def add_weight_gradient(
    inputs: Floats, deltas: Floats, weights: Floats, bias: Floats, panels: Floats
) -> None:
    """weights += inputs.T @ deltas, and bias += the sum of deltas' rows. `panels` is scratch."""
    count, depth = deltas.shape[1] // LANES, panels.shape[1]
    for top in range(0, len(inputs), depth):
        block = deltas[top : top + depth]
        for row in range(len(block)):
            for panel in range(count):
                delta = load(block, row, panel * LANES)
                store(panels[panel], row, 0, delta)
                store(bias, 0, panel * LANES, load(bias, 0, panel * LANES) + delta)
        multiply(inputs[top : top + depth].T, panels[:count], weights, weights)
