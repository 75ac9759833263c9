"""The loop over time, for any cell, on tokens packed as in layout.py.

`masks[row, group]` multiplies h before it is projected. There is one group, or one per gate, as Keras
draws them under recurrent dropout.
"""

from typing import Any

from lstm_lab.engine.buffers import Floats, Indices
from lstm_lab.engine.cells import step_backward, step_forward
from lstm_lab.engine.jit import inline, kernel
from lstm_lab.engine.lanes import LANES, if_less, load, prefetch, store
from lstm_lab.engine.matmul import multiply

_AHEAD = 3  # tokens
_CACHE_LINE = 16  # numbers
_NEGLIGIBLE = 1e-18  # far below float32's resolution of any sum, far above the slow denormal range


@kernel()
def scan_forward(
    code: int,
    starts: Indices,  # [steps + 1] where each time step's tokens begin
    table: Floats,  # [inputs, gates, units] projected inputs
    source: Indices,  # [tokens] the row of `table` that each token reads
    target: Indices,  # [tokens] the row of `outputs` that it writes
    panels: Floats,  # the packed recurrent kernel
    bias: Floats,  # [1, gates * units] added to the state's projection
    masks: Floats,  # [rows, groups, units]
    state: Floats,  # [rows, 2, units] zeros
    projected: Floats,  # [rows, gates, units] scratch
    previous: Floats,  # [tokens, groups, units] receives the masked h; [rows, ...] to keep nothing
    saved: Floats,  # [tokens, cell's rows, units] receives activations; [rows, ...] to keep nothing
    outputs: Floats,  # [tokens, directions, units]
    direction: int,
) -> None:
    rows, groups, units = masks.shape
    flat = projected.reshape(rows, bias.shape[1])
    width, panel_count = flat.shape[1] // groups, len(panels) // groups
    keep = len(saved) == len(source)
    for step in range(len(starts) - 1):
        first, alive = starts[step], starts[step + 1] - starts[step]
        base = first if keep else 0
        for row in range(alive):
            for group in range(groups):
                for j in range(0, units, LANES):
                    store(previous[base + row], group, j, load(state[row], 0, j) * load(masks[row], group, j))
        for group in range(groups):
            multiply(
                previous[base : base + alive, group],
                panels[group * panel_count : (group + 1) * panel_count],
                bias[:, group * width :],
                flat[:, group * width :],
            )
        for row in range(alive):
            token = first + row
            step_forward(code, table[source[token]], projected[row], state[row], saved[token if keep else 0])
            for j in range(0, units, LANES):
                store(outputs[target[token]], direction, j, load(state[row], 0, j))


@inline
def _fetch(matrix: Floats) -> None:
    """Bring a token's numbers into the cache early: by the backward pass they have left it."""
    for column in range(0, matrix.size, _CACHE_LINE):
        prefetch(matrix, 0, column)


@inline
def _flushed(gradient: Any) -> Any:
    size = if_less(gradient, 0.0, 0.0 - gradient, gradient)
    return if_less(size, _NEGLIGIBLE, 0.0, gradient)


@kernel()
def scan_backward(
    code: int,
    u_gradient_row: int,
    starts: Indices,
    d_table: Floats,  # [inputs, gates, units] zeros, receives sums by `source`; empty to skip that
    source: Indices,
    target: Indices,
    panels: Floats,  # the packed transpose of the recurrent kernel
    masks: Floats,
    d_state: Floats,  # [rows, 2, units] zeros
    carried: Floats,  # [rows + 1, units] scratch whose last row is zeros
    saved: Floats,  # activations in, gradients out
    d_outputs: Floats,
    direction: int,
) -> None:
    rows, groups, units = masks.shape
    flat = saved.reshape(len(saved), saved.shape[1] * units)
    width = panels.shape[1] // groups
    for step in range(len(starts) - 2, -1, -1):
        first, alive = starts[step], starts[step + 1] - starts[step]
        for row in range(alive - 1, -1, -1):
            token, gradient = first + row, d_state[row]
            ahead = max(token - _AHEAD, 0)
            _fetch(saved[ahead])
            _fetch(d_outputs[target[ahead]])
            if len(d_table):
                _fetch(d_table[source[ahead]])
            for j in range(0, units, LANES):
                from_above = load(d_outputs[target[token]], direction, j)
                store(gradient, 0, j, _flushed(load(gradient, 0, j) + from_above))
                store(gradient, 1, j, _flushed(load(gradient, 1, j)))
            step_backward(code, gradient, saved[token])
            if len(d_table):
                total = d_table[source[token]]
                for gate in range(len(total)):
                    for j in range(0, units, LANES):
                        store(total, gate, j, load(total, gate, j) + load(saved[token], gate, j))
        for group in range(groups):
            column = u_gradient_row * units + group * width
            multiply(
                flat[first : first + alive, column : column + width],
                panels[:, group * width : (group + 1) * width],
                carried[rows:],
                carried,
            )
            for row in range(alive):
                for j in range(0, units, LANES):
                    through_u = load(carried, row, j) * load(masks[row], group, j)
                    store(d_state[row], 0, j, load(d_state[row], 0, j) + through_u)
