"""One recurrent layer: its weights in the kernels' form, and the memory of its passes over a shard."""

from collections.abc import Sequence

import numpy as np

from lstm_lab.engine.buffers import Buffers, Floats
from lstm_lab.engine.cells import Cell
from lstm_lab.engine.lanes import LANES, padded
from lstm_lab.engine.layout import Layout
from lstm_lab.engine.matmul import BLOCK_DEPTH, pack
from lstm_lab.engine.sweeps import Inputs, Kept, Masks, sweep_backward, sweep_forward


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
    if array.shape[-1] == blocks * width:
        return array
    *rows, wide = array.shape
    return array.reshape(*rows, blocks, wide // blocks)[..., :width].reshape(*rows, blocks * width)


class Layer:
    """The weights, with units padded by zeros; a padded unit's state stays zero in every cell type."""

    def __init__(self, cell: Cell, weights: Sequence[Sequence[Floats]], below: int) -> None:
        """`weights` has Keras's three for each direction. `below` counts those of the layer under it."""
        kernel, recurrent_kernel, bias = weights[0]
        self.cell, self.ways, self.below = cell, len(weights), below
        self.units, self.input_width, self.bias_shape = len(recurrent_kernel), len(kernel), bias.shape
        self.width = padded(self.units)
        self.columns = cell.gates * self.width
        self._kernels = [widen(self._widen_inputs(each[0].T).T, cell.gates) for each in weights]
        self._recurrent_kernels = [widen(widen(each[1].T, 1).T, cell.gates) for each in weights]
        self.depth = len(self._kernels[0])
        self.bias = np.zeros((self.ways, 2, self.columns), np.float32)
        for rows, each in zip(self.bias, weights, strict=True):
            rows[: bias.ndim] = widen(each[2], cell.gates)
        self.panels, self.recurrent_panels = pack(self._kernels), pack(self._recurrent_kernels)

    def transposed_panels(self) -> tuple[Floats, Floats]:
        return pack([each.T for each in self._kernels]), pack([each.T for each in self._recurrent_kernels])

    def masks(self, inputs: Floats | None, state: Floats | None) -> Masks:
        nothing = np.empty((self.ways, 0, 0, 0), np.float32)
        return Masks(
            nothing if inputs is None else np.require(self._widen_inputs(inputs), requirements=["C", "W"]),
            nothing if state is None else np.require(widen(state, 1), requirements=["C", "W"]),
        )

    def keras_gradients(self, gradients: Floats) -> list[Floats]:
        """Split `Pass.gradients` into arrays shaped like Keras's three weights for each direction."""
        found = []
        for gradient in narrow(gradients, self.cell.gates, self.units):
            kernel, bias = gradient[: self.depth], gradient[-2:][: len(self.bias_shape)]
            if self.below:
                kernel = narrow(kernel.T, self.below, self.input_width // self.below).T
            found += [kernel, gradient[self.depth :][: self.units], bias.reshape(self.bias_shape)]
        return found

    def _widen_inputs(self, array: Floats) -> Floats:
        return widen(array, self.below) if self.below else array


class Pass:
    """A layer at work on one shard. Each method borrows the `scratch` of the thread that calls it."""

    def __init__(
        self, layer: Layer, layout: Layout, inputs: Inputs, masks: Masks, buffers: Buffers, training: bool
    ) -> None:
        self.layer, self.layout, self.inputs, self.masks, self._buffers = (
            layer,
            layout,
            inputs,
            masks,
            buffers,
        )
        ways, stored = (layer.ways, len(layout.owner)) if training else (1, len(layout.rows))
        self.kept = Kept(
            buffers.empty("read", ways, masks.inputs.shape[1], len(inputs.picks), layer.depth),
            buffers.empty("previous", ways, stored, masks.state.shape[1] or 1, layer.width),
            buffers.empty("saved", ways, stored, layer.cell.saved_rows, layer.width),
            buffers.empty("outputs", len(layout.owner), layer.ways, layer.width),
        )

    def forward(self, scratch: Buffers, tables: Floats | None = None) -> None:
        """Fill `kept`, from the inputs or from their ready projections."""
        layer, rows = self.layer, len(self.layout.rows)
        sweep_forward(
            layer.cell.code, layer.panels, layer.recurrent_panels, layer.bias, self.layout, self.inputs,
            self.masks, self.kept,
            scratch.empty("table", 1, len(self.inputs.picks), layer.columns) if tables is None else tables,
            scratch.empty("state", rows, 2, layer.width),
            scratch.empty("u", rows, layer.cell.gates, layer.width),
        )  # fmt: skip

    def backward(
        self,
        transposed: tuple[Floats, Floats],
        d_outputs: Floats,
        scratch: Buffers,
        learn: bool,
        onward: bool,
    ) -> Floats:
        """With `learn`, it leaves the weights' `gradients`. With `onward`, it returns that of the inputs."""
        layer, rows, picks = self.layer, len(self.layout.rows), len(self.inputs.picks)
        d_inputs = self._buffers.empty("d_inputs", len(self.inputs.vectors) * onward, padded(layer.depth))
        shape = layer.ways * learn, layer.depth + layer.width + 2, layer.columns
        self.gradients = self._buffers.empty("gradients", *shape)
        sweep_backward(
            layer.cell.code, layer.cell.u_gradient_row, *transposed, self.layout, self.inputs, self.masks,
            self.kept, d_outputs, d_inputs, self.gradients,
            scratch.empty("table", picks, layer.cell.gates, layer.width),
            scratch.empty("d_read", (picks + 1) * (self.masks.inputs.size > 0), padded(layer.depth)),
            scratch.empty("block", layer.columns // LANES, BLOCK_DEPTH, LANES),
            scratch.empty("state", rows, 2, layer.width), scratch.empty("u", rows + 1, layer.width),
        )  # fmt: skip
        return d_inputs
