"""A linear model of the short runs of tokens that a text holds, as one table indexed by their hashes.

Saved models depend on the hash: a change to it needs a new model format.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lstm_lab.runtime import load_keras

SHORTCUT = "ngram_shortcut"  # the name of the model's layer in a network
SHORTCUT_ORDER = 2
_GOLDEN_SECTION = 0.6180339887  # multiples of it fall as evenly as any


def ngram_keys(ids: Any, order: int, buckets: int, ops: Any = np) -> Any:
    """Each row's distinct n-grams, as numbers from 1 to below `buckets`, and zeros for the rest.

    `ids` are right-padded int64, and `ops` is NumPy or keras.ops.
    """
    stride, slots = round(buckets * _GOLDEN_SECTION), buckets - 1
    keys = [ops.where(ops.not_equal(ids, 0), ops.mod(ids - 1, slots) + 1, ids)]
    for _ in range(order - 1):
        before = _shifted(keys[-1], ops)
        longer = ops.mod(before * stride + ids, slots) + 1
        keys.append(ops.where(ops.not_equal(before * ids, 0), longer, ops.zeros_like(ids)))
    ordered = ops.sort(ops.concatenate(keys, axis=1), axis=1)
    return ops.where(ops.not_equal(ordered, _shifted(ordered, ops)), ordered, ops.zeros_like(ordered))


def _shifted(matrix: Any, ops: Any) -> Any:
    return ops.pad(matrix, [[0, 0], [1, 0]])[:, :-1]


def scaled_to_unit_length(sums: Any, ops: Any = np) -> Any:
    """Logits from the sums of a text's rows of the table."""
    return sums[:, :-1] / ops.sqrt(sums[:, -1:] + 1e-6)


@dataclass(frozen=True, eq=False)
class NGramModel:
    """A key's row of `table` holds its pull on each logit, and last its share of a text's squared length."""

    order: int
    table: np.ndarray  # [buckets, outputs + 1]
    bias: np.ndarray  # [outputs]

    @classmethod
    def inside(cls, network: Any) -> "NGramModel | None":
        """A network's shortcut, less its bias, which the output layer has taken over."""
        found = [layer.get_weights()[0] for layer in network.layers if layer.name == SHORTCUT]
        return cls(SHORTCUT_ORDER, found[0], np.zeros(found[0].shape[1] - 1, np.float32)) if found else None

    def as_layer(self) -> Any:
        """Stock Keras from padded ids to the logits less their bias."""
        keras = load_keras()
        ids, ops = keras.Input((None,), dtype="int32"), keras.ops
        table = keras.layers.Embedding(*self.table.shape, embeddings_initializer="zeros", name="ngram_table")
        rows = table(ngram_keys(ops.cast(ids, "int64"), self.order, len(self.table), ops))
        table.set_weights([self.table])
        table.trainable = False
        return keras.Model(ids, scaled_to_unit_length(ops.sum(rows, axis=1), ops), name=SHORTCUT)
