"""The loop over time, for any cell, on tokens packed as in layout.py.

`masks[group, row]` multiplies h before it is projected. There is no group, one, or one per gate, as Keras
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
    rows: Indices,  # the shard's rows in the batch
    order: Indices,  # [tokens] which token this direction meets at each place
    table: Floats,  # [inputs, gates, units] projected inputs
    source: Indices,  # [tokens] the row of `table` that each token reads
    panels: Floats,  # the packed recurrent kernel
    bias: Floats,  # [1, gates * units] added to the state's projection
    masks: Floats,  # [groups, batch's rows, units]
    state: Floats,  # [rows, 2, units] scratch
    projected: Floats,  # [rows, gates, units] scratch
    previous: Floats,  # [tokens, groups, units] receives the masked h; [rows, ...] to keep nothing
    saved: Floats,  # [tokens, cell's rows, units] receives activations; [rows, ...] to keep nothing
    outputs: Floats,  # [tokens, directions, units]
    direction: int,
) -> None:
    groups, units = previous.shape[1:]
    flat = projected.reshape(len(rows), bias.shape[1])
    width, panel_count = flat.shape[1] // groups, len(panels) // groups
    keep = len(saved) == len(order)
    state.fill(0.0)
    for step in range(len(starts) - 1):
        first, alive = starts[step], starts[step + 1] - starts[step]
        base = first if keep else 0
        for row in range(alive):
            for group in range(groups):
                for j in range(0, units, LANES):
                    h = load(state[row], 0, j)
                    store(
                        previous[base + row],
                        group,
                        j,
                        h * load(masks[group], rows[row], j) if len(masks) else h,
                    )
        for group in range(groups):
            depth = units if step else 0  # the first state is zero
            multiply(
                previous[base : base + alive, group, :depth],
                panels[group * panel_count : (group + 1) * panel_count],
                bias[:, group * width :],
                flat[:, group * width :],
            )
        for row in range(alive):
            token = order[first + row]
            _fetch(table[source[order[min(first + row + _AHEAD, len(order) - 1)]]])
            step_forward(
                code, table[source[token]], projected[row], state[row], saved[first + row if keep else 0]
            )
            for j in range(0, units, LANES):
                store(outputs[token], direction, j, load(state[row], 0, j))


@inline
def _fetch(matrix: Floats) -> None:
    """Bring a token's numbers into the cache before they are needed."""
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
    rows: Indices,
    order: Indices,
    d_table: Floats,  # [inputs, gates, units] receives sums by `source`; empty to skip that
    source: Indices,
    panels: Floats,  # the packed transpose of the recurrent kernel
    masks: Floats,
    d_state: Floats,  # [rows, 2, units] scratch
    carried: Floats,  # [rows + 1, units] scratch
    saved: Floats,  # activations in, gradients out
    d_outputs: Floats,
    direction: int,
) -> None:
    groups, units = max(len(masks), 1), d_state.shape[2]
    flat = saved.reshape(len(saved), saved.shape[1] * units)
    width, zeros = panels.shape[1] // groups, carried[len(rows) :]
    d_table.fill(0.0)
    d_state.fill(0.0)
    zeros.fill(0.0)
    for step in range(len(starts) - 2, -1, -1):
        first, alive = starts[step], starts[step + 1] - starts[step]
        for row in range(alive - 1, -1, -1):
            place, gradient = first + row, d_state[row]
            ahead = max(place - _AHEAD, 0)
            _fetch(saved[ahead])
            _fetch(d_outputs[order[ahead]])
            if len(d_table):
                _fetch(d_table[source[order[ahead]]])
            for j in range(0, units, LANES):
                from_above = load(d_outputs[order[place]], direction, j)
                store(gradient, 0, j, _flushed(load(gradient, 0, j) + from_above))
                store(gradient, 1, j, _flushed(load(gradient, 1, j)))
            step_backward(code, gradient, saved[place])
            if len(d_table):
                total = d_table[source[order[place]]]
                for gate in range(len(total)):
                    for j in range(0, units, LANES):
                        store(total, gate, j, load(total, gate, j) + load(saved[place], gate, j))
        for group in range(groups if step else 0):
            column = u_gradient_row * units + group * width
            multiply(
                flat[first : first + alive, column : column + width],
                panels[:, group * width : (group + 1) * width],
                zeros,
                carried,
            )
            for row in range(alive):
                for j in range(0, units, LANES):
                    through_u = load(carried, row, j)
                    if len(masks):
                        through_u = through_u * load(masks[group], rows[row], j)
                    store(d_state[row], 0, j, load(d_state[row], 0, j) + through_u)
