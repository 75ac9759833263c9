"""A network as named arrays, computed on the engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_lab.encoders.states import States
from lstm_lab.model.architecture import EMBEDDING, Architecture
from lstm_lab.text import Sequences

if TYPE_CHECKING:  # the kernels take most of a second to load, which only computing should cost
    from lstm_lab.engine.dense import Head
    from lstm_lab.engine.stack import Batch, Stack


@dataclass(frozen=True, eq=False)
class Network:
    """`weights` has the architecture's `weight_names`, each shaped as in Keras."""

    architecture: Architecture
    weights: Mapping[str, np.ndarray]

    def logits(self, rows: Sequences) -> np.ndarray:
        """[rows, outputs]"""
        return self.head(self.pooled(rows))[-1]

    def pooled(self, rows: Sequences) -> np.ndarray:
        """[rows, directions * units] what the dense layers read."""
        parts = rows.parts() if isinstance(rows, States) and len(rows) else [rows]
        return np.concatenate([self.stack.pooled(self.batch(part)) for part in parts])

    def inside(self, row: Sequences, depth: int, way: int) -> dict[str, np.ndarray]:
        """One direction's gates, candidate, cell and state, as far as it has them, each [tokens, units]."""
        from lstm_lab.engine.stack import Memory, Noise, Tape

        found = Tape(self.stack, self.batch(row), Noise(), Memory()).inside(depth, way)
        if (previous := found.pop("previous cell", None)) is not None:
            found["cell"] = found["forget"] * previous + found["input"] * found["candidate"]
            found = {"forget": found["forget"], **found}  # in the order of the equations
        return found

    def states(self, rows: Sequences) -> np.ndarray:
        """[tokens, directions * units] the top recurrent layer's state at each token."""
        return self.stack.states(self.batch(rows))

    def arrays(self, names: list[str]) -> list[np.ndarray]:
        return [self.weights[name] for name in names]

    @cached_property
    def stack(self) -> "Stack":
        from lstm_lab.engine.cells import CELLS
        from lstm_lab.engine.recurrent import Layer
        from lstm_lab.engine.stack import Stack

        cell, ways = CELLS[self.architecture.cell], len(self.architecture.directions)
        layers = [
            Layer(cell, [self.arrays(names) for names in layer], ways if depth else 0)
            for depth, layer in enumerate(self.architecture.recurrent_names)
        ]
        return Stack(layers, self.architecture.pooling)

    @cached_property
    def head(self) -> "Head":
        from lstm_lab.engine.dense import Head

        return Head([self.arrays(names) for names in self.architecture.dense_names])

    def batch(self, rows: Sequences) -> "Batch":
        from lstm_lab.engine.stack import Batch

        if isinstance(rows, States):
            return Batch.of_floats(rows.vectors(), rows.lengths)
        return Batch(self.weights[EMBEDDING], rows.ids, rows.lengths)

    def __getstate__(self) -> dict[str, Any]:
        return {"architecture": self.architecture, "weights": self.weights}  # the rest suits this CPU only
