"""The masks that a network's layers would draw in their next training step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lstm_lab.engine.buffers import Floats
from lstm_lab.engine.philox import draw_mask
from lstm_lab.engine.stack import Noise
from lstm_lab.runtime import load_keras

layers = load_keras().layers


class Dropouts:
    """`states` are the layers' seed generators, and `draws` says how far a step moves each."""

    def __init__(self, network: Any) -> None:
        self._by_token: dict[int, Any] = {}  # by the depth of the recurrent layer below; -1 is the embedding
        self._in_head: dict[int, Any] = {}  # by the depth of the dense layer above
        self._cells: list[list[Any]] = []
        dense_layers = 0
        for layer in network.layers:
            if isinstance(layer, layers.Bidirectional):
                self._cells.append([layer.forward_layer.cell, layer.backward_layer.cell])
            elif isinstance(layer, layers.RNN):
                self._cells.append([layer.cell])
            elif isinstance(layer, layers.Dense):
                dense_layers += 1
            elif isinstance(layer, layers.Dropout | layers.SpatialDropout1D) and layer.rate:
                if len(layer.output.shape) == 3:
                    self._by_token[len(self._cells) - 1] = layer
                else:
                    self._in_head[dense_layers] = layer
        cells = [cell for ways in self._cells for cell in ways if cell.dropout or cell.recurrent_dropout]
        plain = [*self._by_token.values(), *self._in_head.values()]
        self._owners, self._widths = [*plain, *cells], {id(each): each.output.shape[-1] for each in plain}
        self.states = [owner.seed_generator.state for owner in self._owners]
        self.draws = [1] * len(plain)
        self.draws += [_groups(cell) * (bool(cell.dropout) + bool(cell.recurrent_dropout)) for cell in cells]

    def noise(self, states: Sequence[np.ndarray], lengths: np.ndarray) -> Noise:
        """From the current values of `states`."""
        seeds = {id(owner): state.tolist() for owner, state in zip(self._owners, states, strict=True)}

        def fill(owner: Any, rate: float, masks: Floats) -> Floats:
            draw_mask(seeds[id(owner)][0], seeds[id(owner)][1], rate, masks)
            seeds[id(owner)][1] += 1
            return masks

        def of_layer(layer: Any, rows: int) -> Floats:
            return fill(layer, layer.rate, np.empty((rows, self._widths[id(layer)]), np.float32))

        def of_cells(cells: list[Any], rates: list[float], width: int) -> Floats:
            masks = np.ones((len(cells), max(map(_groups, cells)), len(lengths), width), np.float32)
            for cell, rate, groups in zip(cells, rates, masks, strict=True):
                for mask in groups[: _groups(cell) if rate else 0]:
                    fill(cell, rate, mask)
                groups[_groups(cell) :] = groups[0]
            return masks

        by_token = {
            depth: np.repeat(of_layer(layer, len(lengths)), lengths, axis=0)  # one mask for a whole text
            if isinstance(layer, layers.SpatialDropout1D)
            else of_layer(layer, lengths.sum())
            for depth, layer in self._by_token.items()
        }
        on_inputs, on_state = {}, {}
        for depth, cells in enumerate(self._cells):
            if any(rates := [cell.dropout for cell in cells]):
                on_inputs[depth] = of_cells(cells, rates, cells[0].kernel.shape[0])
            if any(rates := [cell.recurrent_dropout for cell in cells]):
                on_state[depth] = of_cells(cells, rates, cells[0].units)
        in_head = {depth: of_layer(layer, len(lengths)) for depth, layer in self._in_head.items()}
        return Noise(on_inputs, on_state, by_token.pop(-1, None), by_token, in_head)


def _groups(cell: Any) -> int:
    """Under recurrent dropout, each gate gets masks of its own."""
    return getattr(cell, "dropout_mask_count", 1)
