"""The dense layers between pooling and the logits, with a ReLU after each but the last."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np

from lstm_lab.engine.buffers import Floats, aligned
from lstm_lab.engine.lanes import LANES, padded
from lstm_lab.engine.matmul import BLOCK_DEPTH, add_weight_gradient, multiply, pack
from lstm_lab.engine.recurrent import widen

DropoutMasks = Mapping[int, Floats]  # on what a layer reads, by its depth
_NO_DROPOUT: DropoutMasks = MappingProxyType({})


class Head:
    def __init__(self, layers: Sequence[Sequence[Floats]]) -> None:
        """Each layer is Keras's kernel and bias."""
        self._kernels = [kernel for kernel, _ in layers]
        self._forward = [(pack([kernel])[0], widen(bias[None], 1).copy()) for kernel, bias in layers]

    def __call__(self, pooled: Floats, masks: DropoutMasks = _NO_DROPOUT) -> list[Floats]:
        """What each layer reads, and then the logits."""
        values = [pooled]
        for depth, (panels, bias) in enumerate(self._forward):
            if depth:
                values[-1] = np.maximum(values[-1], 0)
            if depth in masks:
                values[-1] = values[-1] * masks[depth]
            values.append(_product(values[-1], panels, bias)[:, : self._kernels[depth].shape[1]])
        return values

    def backward(
        self, values: list[Floats], slopes: Floats, masks: DropoutMasks = _NO_DROPOUT, learn: bool = False
    ) -> list[Floats]:
        """From the logits' gradient to that of `pooled` and, with `learn`, of each kernel and bias."""
        found: list[Floats] = []
        for depth, kernel in reversed(list(enumerate(self._kernels))):
            slopes, (inputs, outputs) = np.array(slopes, np.float32), kernel.shape
            if learn:
                total = np.zeros((inputs + 1, padded(outputs)), np.float32)
                scratch = aligned((padded(outputs) // LANES, BLOCK_DEPTH, LANES))
                add_weight_gradient(values[depth], widen(slopes, 1), total[:-1], total[-1:], scratch)
                found[:0] = total[:-1, :outputs], total[-1, :outputs]
            slopes = _product(slopes, self._transposed[depth], np.zeros((1, padded(inputs)), np.float32))[
                :, :inputs
            ]
            if depth in masks:
                slopes *= masks[depth]
            if depth:  # a ReLU passes the gradient only where it is on
                slopes *= values[depth] > 0
        return [slopes, *found]

    @cached_property
    def _transposed(self) -> list[Floats]:
        return [pack([kernel.T])[0] for kernel in self._kernels]


def _product(inputs: Floats, panels: Floats, bias: Floats) -> Floats:
    outputs = aligned((len(inputs), bias.shape[1]))
    multiply(inputs, panels, bias, outputs)
    return outputs
