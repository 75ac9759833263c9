"""One direction of one recurrent layer: its weights in the kernels' form, and its passes over a shard."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lstm_lab.engine.buffers import Buffers, Floats, Indices
from lstm_lab.engine.cells import Cell
from lstm_lab.engine.layout import Layout
from lstm_lab.engine.matmul import add_weight_gradient, multiply, pack, padded
from lstm_lab.engine.rows import gather_scaled, scatter_scaled
from lstm_lab.engine.scan import scan_backward, scan_forward


class Masks(NamedTuple):
    """Dropout factors that hold for a whole row, as [groups, rows, width]; a group is one gate or all."""

    inputs: Floats | None = None
    state: Floats | None = None


class Inputs(NamedTuple):
    """What a layer reads. Tokens that bring the same vector share a row, and so share its projection."""

    vectors: Floats
    picks: Indices  # the rows of `vectors` that are read
    owner: Indices  # for each of those, the shard's row that it belongs to
    source: Indices | None  # for each token, its place in `picks`; None when each has its own


def widen(array: Floats, blocks: int) -> Floats:
    """Pad each of the last axis's equal blocks with zeros to a width that the kernels accept."""
    width = array.shape[-1] // blocks
    if padded(width) == width:
        return array
    wide = np.zeros((*array.shape[:-1], blocks, padded(width)), np.float32)
    wide[..., :width] = array.reshape(*array.shape[:-1], blocks, width)
    return wide.reshape(*array.shape[:-1], -1)


def narrow(array: Floats, blocks: int, width: int) -> Floats:
    """Undo `widen`."""
    return array.reshape(*array.shape[:-1], blocks, -1)[..., :width].reshape(*array.shape[:-1], -1)


class Direction:
    """The weights, with units padded by zeros; a padded unit's state stays zero in every cell type."""

    def __init__(self, cell: Cell, weights: list[Floats], number: int, below: int) -> None:
        """`number` is 0 forwards and 1 backwards; `below` counts the directions of the layer underneath."""
        kernel, recurrent_kernel, bias = weights
        self.cell, self.number, self.below = cell, number, below
        self.units, self.input_width, self.bias_shape = len(recurrent_kernel), len(kernel), bias.shape
        self.width = padded(self.units)
        self.kernel = widen(self.widen_inputs(kernel.T).T, cell.gates)
        self.recurrent_kernel = widen(widen(recurrent_kernel.T, 1).T, cell.gates)
        self.bias = np.zeros((2, cell.gates * self.width), np.float32)  # for the input, and for the state
        self.bias[: bias.ndim] = widen(bias, cell.gates)
        self.panels, self.recurrent_panels = pack(self.kernel), pack(self.recurrent_kernel)

    def widen_inputs(self, array: Floats) -> Floats:
        return widen(array, self.below) if self.below else array

    @cached_property
    def transposed_panels(self) -> tuple[Floats, Floats]:
        return pack(self.kernel.T), pack(self.recurrent_kernel.T)

    def keras_gradients(self, gradient: Floats) -> list[Floats]:
        """Split a `Pass.gradient` into arrays shaped like Keras's three weights."""
        gradient = narrow(gradient, self.cell.gates, self.units)
        kernel, recurrent_kernel = gradient[: len(self.kernel)], gradient[len(self.kernel) :][: self.units]
        if self.below:
            kernel = narrow(kernel.T, self.below, self.input_width // self.below).T
        return [kernel, recurrent_kernel, gradient[-2:][: len(self.bias_shape)].reshape(self.bias_shape)]


@dataclass
class Pass:
    """A direction at work on one shard. What `backward` needs stays in `kept`, under `name`.

    Each method borrows the `scratch` of the thread that calls it.
    """

    weights: Direction
    layout: Layout
    masks: Masks
    kept: Buffers
    training: bool
    name: tuple[int, int]
    read: Floats = field(init=False)  # [groups, picks, width] the inputs after dropout
    input_masks: Floats | None = field(init=False)

    def project(self, inputs: Inputs, scratch: Buffers) -> Floats:
        """The inputs times the kernel, plus the bias: a row for each entry of `inputs.picks`."""
        weights, self.inputs = self.weights, inputs
        count, columns = len(inputs.picks), weights.kernel.shape[1]
        if self.masks.inputs is not None:
            self.input_masks = np.take(weights.widen_inputs(self.masks.inputs), self.layout.rows, axis=1)
        elif weights.below:
            self.input_masks = None
        else:
            self.input_masks = np.ones((1, len(self.layout.rows), weights.input_width), np.float32)
        if self.input_masks is None:
            self.read = inputs.vectors[None]
        else:
            self.read = self._kept("read", len(self.input_masks), count, len(weights.kernel))
            for mask, read in zip(self.input_masks, self.read, strict=True):
                gather_scaled(inputs.vectors, inputs.picks, mask, inputs.owner, read)
        table = scratch.empty("table", count, columns)
        for read, part, panels in zip(
            self.read,
            _parts(columns, len(self.read)),
            _parts(len(weights.panels), len(self.read)),
            strict=True,
        ):
            multiply(read, weights.panels[panels], weights.bias[:1, part], table[:, part])
        return table

    def scan(self, table: Floats, source: Indices | None, outputs: Floats, scratch: Buffers) -> None:
        weights, layout, cell = self.weights, self.layout, self.weights.cell
        rows, width, order = len(layout.rows), weights.width, layout.orders[weights.number]
        self.source = order if source is None else source[order] if weights.number else source
        if self.masks.state is None:
            self.state_masks = np.ones((rows, 1, width), np.float32)
        else:
            self.state_masks = widen(self.masks.state[:, layout.rows], 1).transpose(1, 0, 2).copy()
        stored = len(layout) if self.training else rows
        self.previous = self._kept("previous", stored, self.state_masks.shape[1], width)
        self.saved = self._kept("saved", stored, cell.saved_rows, width)
        scan_forward(
            cell.code, layout.starts, table.reshape(-1, cell.gates, width), self.source, order,
            weights.recurrent_panels, weights.bias[1:], self.state_masks,
            scratch.zeros("state", rows, 2, width), scratch.empty("u", rows, cell.gates, width),
            self.previous, self.saved, outputs, weights.number,
        )  # fmt: skip

    def backward(self, d_outputs: Floats, d_inputs: Floats, scratch: Buffers, learn: bool) -> None:
        """Add to `d_inputs`. With `learn`, also stack the gradients of the three weights in `gradient`."""
        weights, layout, cell = self.weights, self.layout, self.weights.cell
        rows, width, (depth, columns) = len(layout.rows), weights.width, weights.kernel.shape
        panels, recurrent_panels = weights.transposed_panels
        in_place = self.source is layout.orders[0]  # each token's gradient is already in its input's row
        d_table = scratch.zeros("table", 0 if in_place else len(self.inputs.picks), cell.gates, width)
        scan_backward(
            cell.code, cell.u_gradient_row, layout.starts, d_table, self.source,
            layout.orders[weights.number], recurrent_panels, self.state_masks,
            scratch.zeros("state", rows, 2, width), scratch.zeros("u", rows + 1, width), self.saved,
            d_outputs, weights.number,
        )  # fmt: skip
        deltas = self.saved.reshape(len(layout), -1)
        d_x = deltas[:, :columns] if in_place else d_table.reshape(-1, columns)
        if learn:
            self._weight_gradients(d_x, deltas[:, cell.u_gradient_row * width :][:, :columns])
        for group, part in enumerate(_parts(columns, len(self.read))):
            if self.input_masks is None:
                multiply(d_x, panels, d_inputs, d_inputs)
            else:
                d_read = scratch.empty("d_read", len(d_x), padded(depth))
                multiply(d_x[:, part], panels[:, part], np.zeros((1, padded(depth)), np.float32), d_read)
                scatter_scaled(
                    d_read, self.inputs.picks, self.input_masks[group], self.inputs.owner, d_inputs
                )

    def _weight_gradients(self, d_x: Floats, d_u: Floats) -> None:
        depth, columns = self.weights.kernel.shape
        self.gradient = gradient = self._kept("gradient", depth + self.weights.width + 2, columns)
        gradient.fill(0.0)
        for group, part in enumerate(_parts(columns, self.previous.shape[1])):
            previous = self.previous[:, group]
            add_weight_gradient(previous, d_u[:, part], gradient[depth:-2, part], gradient[-1:, part])
        for group, part in enumerate(_parts(columns, len(self.read))):
            add_weight_gradient(self.read[group], d_x[:, part], gradient[:depth, part], gradient[-2:-1, part])

    def _kept(self, what: str, *shape: int) -> Floats:
        return self.kept.empty((what, self.name) if self.training else what, *shape)


def _parts(size: int, count: int) -> list[slice]:
    return [slice(size // count * part, size // count * (part + 1)) for part in range(count)]
