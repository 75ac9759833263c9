"""A linear model of what a text holds, scaled to unit length. The baseline and the shortcut are such."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from lstm_lab.support import checks

SMALLEST_SQUARE = 1e-6  # added to a text's squared length, which may be zero
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class LinearTable:
    """Each entry, such as a word pair, pulls on the logits by `levels * steps`."""

    levels: np.ndarray  # [entries, outputs]
    steps: np.ndarray  # [entries, 1]
    squares: np.ndarray  # [entries, 1] the entry's share of a text's squared length
    bias: np.ndarray  # [outputs]

    @classmethod
    def of(cls, weights: np.ndarray, importance: np.ndarray, bias: np.ndarray) -> Self:
        """From a linear model of features that were multiplied by `importance` and scaled to unit length."""
        column = importance.astype(np.float32)[:, None]
        return cls(weights.astype(np.float32), column, column**2, bias.astype(np.float32))

    def in_bytes(self) -> Self:
        """A quarter of the size. Each pull moves by at most 0.4% of its entry's strongest."""
        strongest = np.maximum(np.abs(self.levels).max(axis=1, keepdims=True), np.float32(1e-20))
        levels = np.rint(self.levels * (_LEVELS / strongest)).astype(np.int8)
        return replace(self, levels=levels, steps=self.steps * strongest / _LEVELS)

    def shifted(self, offsets: np.ndarray) -> Self:
        return replace(self, bias=self.bias + offsets.astype(np.float32))

    def logits(self, amounts: sparse.csr_array) -> np.ndarray:
        """[rows, outputs] from how much of each entry each row holds."""
        squares = amounts.power(2) @ self.squares
        if amounts.nnz >= len(self.levels):
            return scaled_to_unit_length(amounts @ self.pulls, squares) + self.bias
        # A few texts need not wait, or find room, for the whole table as floats.
        used, places = np.unique(amounts.indices, return_inverse=True)
        amounts = sparse.csr_array((amounts.data, places, amounts.indptr), (amounts.shape[0], len(used)))
        return scaled_to_unit_length(amounts @ (self.levels[used] * self.steps[used]), squares) + self.bias

    @cached_property
    def pulls(self) -> np.ndarray:
        return self.levels * self.steps

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}.{name}": getattr(self, name) for name in checks.names_in(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}.{name}"] for name in checks.names_in(cls)))


@dataclass(frozen=True, eq=False)
class MeanState:
    """A linear model of the mean of a text's states, scaled to unit length."""

    weights: np.ndarray  # [width + 1, outputs], with the bias last

    def logits(self, means: np.ndarray) -> np.ndarray:
        from lstm_lab.engine.dense import Head

        unit = scaled_to_unit_length(means, np.square(means).sum(axis=1, keepdims=True))
        return Head([(self.weights[:-1], self.weights[-1])])(unit)[-1]

    def shifted(self, offsets: np.ndarray) -> Self:
        return replace(
            self, weights=np.vstack([self.weights[:-1], self.weights[-1] + offsets], dtype=np.float32)
        )


def scaled_to_unit_length(pulls: Any, squares: Any, ops: Any = np) -> Any:
    return pulls / ops.sqrt(squares + SMALLEST_SQUARE)
