"""A whole layer over a shard in one call, so that threads seldom need the interpreter's lock."""

from typing import NamedTuple

from lstm_lab.engine.buffers import Floats, Indices
from lstm_lab.engine.jit import kernel
from lstm_lab.engine.layout import Layout
from lstm_lab.engine.matmul import add_weight_gradient, multiply
from lstm_lab.engine.rows import gather_scaled, scatter_scaled
from lstm_lab.engine.scan import scan_backward, scan_forward


class Inputs(NamedTuple):
    """What a layer reads. Tokens that bring the same vector share a row, and so share its projection."""

    vectors: Floats
    picks: Indices  # the rows of `vectors` that are read; all, in order, unless there are masks
    mask_rows: Indices  # for each of those, its row in the masks
    source: Indices  # for each token, its place in `picks`
    shared: bool  # False where each token has a place of its own, in order


class Masks(NamedTuple):
    """Dropout factors as [directions, groups, rows, width]. A group is one gate or all; there may be none."""

    inputs: Floats
    state: Floats


class Kept(NamedTuple):
    """What a forward sweep leaves, by direction. See scan.py."""

    read: Floats  # [directions, groups, picks, width] the inputs after dropout
    previous: Floats
    saved: Floats
    outputs: Floats  # [tokens, directions, units]


@kernel()
def sweep_forward(
    code: int,
    panels: Floats,
    recurrent_panels: Floats,
    bias: Floats,  # [directions, 2, gates * units] for the input, and for the state
    layout: Layout,
    inputs: Inputs,  # without picks, `tables` are ready
    masks: Masks,
    kept: Kept,
    tables: Floats,  # [directions if ready, else 1; inputs; gates * units]
    state: Floats,
    projected: Floats,
) -> None:
    groups, (_, gates, units) = masks.inputs.shape[1], projected.shape
    for way in range(len(bias)):
        table, own = tables[way % len(tables)], way % len(kept.saved)
        for group in range(max(groups, 1) if len(inputs.picks) else 0):
            read, width, count = (
                inputs.vectors,
                gates * units // max(groups, 1),
                panels.shape[1] // max(groups, 1),
            )
            if groups:
                read = kept.read[own, group]
                gather_scaled(inputs.vectors, inputs.picks, masks.inputs[way, group], inputs.mask_rows, read)
            part = panels[way, group * count : (group + 1) * count]
            multiply(read, part, bias[way, :1, group * width :], table[:, group * width :])
        scan_forward(
            code, layout.starts, layout.rows, layout.orders[way], table.reshape(len(table), gates, units),
            inputs.source, recurrent_panels[way], bias[way, 1:], masks.state[way], state, projected,
            kept.previous[own], kept.saved[own], kept.outputs, way,
        )  # fmt: skip


@kernel()
def sweep_backward(
    code: int,
    u_gradient_row: int,
    panels: Floats,  # of the transposed weights
    recurrent_panels: Floats,
    layout: Layout,
    inputs: Inputs,
    masks: Masks,
    kept: Kept,
    d_outputs: Floats,
    d_inputs: Floats,  # receives the gradient of `inputs.vectors`, padded; empty to skip that
    gradients: Floats,  # [directions, inputs + units + 2, gates * units] of the three weights; likewise
    d_table: Floats,
    d_read: Floats,
    block: Floats,
    state: Floats,
    carried: Floats,
) -> None:
    groups, depth, (picks, gates, units) = masks.inputs.shape[1], inputs.vectors.shape[1], d_table.shape
    columns, width = gates * units, gates * units // max(groups, 1)
    d_inputs.fill(0.0)
    gradients.fill(0.0)
    for way in range(len(panels)):
        in_place = way == 0 and not inputs.shared  # each token's gradient is already in its input's row
        scan_backward(
            code, u_gradient_row, layout.starts, layout.rows, layout.orders[way],
            d_table[: 0 if in_place else picks], inputs.source, recurrent_panels[way], masks.state[way],
            state, carried, kept.saved[way], d_outputs, way,
        )  # fmt: skip
        deltas = kept.saved[way].reshape(len(d_outputs), kept.saved.shape[2] * units)
        d_x = (deltas if in_place else d_table.reshape(picks, columns))[:, :columns]
        if len(gradients):
            total, share = gradients[way], columns // kept.previous.shape[2]
            for group in range(kept.previous.shape[2]):
                at, d_u = group * share, deltas[:, u_gradient_row * units + group * share :][:, :share]
                add_weight_gradient(
                    kept.previous[way, :, group], d_u, total[depth:-2, at:], total[-1:, at:], block
                )
        for group in range(max(groups, 1)):
            at, read = group * width, kept.read[way, group] if groups else inputs.vectors
            d_part, part = d_x[:, at : at + width], panels[way, :, at : at + width]
            if len(gradients):
                add_weight_gradient(
                    read, d_part, gradients[way, :depth, at:], gradients[way, -2:-1, at:], block
                )
            if len(d_inputs) and groups:
                d_read[picks].fill(0.0)
                multiply(d_part, part, d_read[picks:], d_read)
                scatter_scaled(d_read, inputs.picks, masks.inputs[way, group], inputs.mask_rows, d_inputs)
            elif len(d_inputs):
                multiply(d_part, part, d_inputs, d_inputs)
