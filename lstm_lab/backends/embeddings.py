"""Reaches the token vectors inside any Keras network: to start them, move them, and differentiate by them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lstm_lab.errors import SettingError
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.support.private_apis import all_layers

keras = load_keras()
ops = keras.ops


def first_embedding(network: Any, purpose: str) -> Any:
    for layer in all_layers(network):
        if isinstance(layer, keras.layers.Embedding):
            return layer
    raise SettingError(f"{purpose} needs a network that starts with an Embedding layer.")


def add_to_table(embedding: Any, vectors: np.ndarray) -> None:
    table = np.array(embedding.embeddings.numpy())
    table[: len(vectors)] += vectors
    embedding.embeddings.assign(table)


@contextmanager
def shifted(embedding: Any, shift: Any) -> Iterator[None]:
    """In this block the layer adds `shift` to what it gives. Its mask, and the rest of the network, stay."""
    plain = embedding.call
    embedding.call = lambda ids: (vectors := plain(ids)) + ops.cast(shift, vectors.dtype)
    try:
        yield
    finally:
        embedding.call = plain


def token_slopes(embedding: Any, ids: Any, objective: Callable[[], Any]) -> Any:
    """[rows, steps, width] the gradient of `objective`, which runs the network on `ids`, at each token."""
    nothing = ops.zeros((*ops.shape(ids), embedding.output_dim), "float32")
    if keras.backend.backend() == "torch":  # Keras leaves differentiation to its back end
        import torch

        with shifted(embedding, nothing.requires_grad_()):
            return torch.autograd.grad(objective(), nothing)[0]
    with load_tensorflow().GradientTape() as tape, shifted(embedding, nothing):
        tape.watch(nothing)
        value = objective()
    return ops.stop_gradient(tape.gradient(value, nothing))


def least_likely_slopes(network: Any, ids: np.ndarray, by_class: Callable[[Any, Any], Any]) -> np.ndarray:
    """`token_slopes` of the log-probability of each row's least likely class."""

    def objective() -> Any:
        probabilities = by_class(network(ids, training=False), ops)
        return ops.sum(ops.log(ops.maximum(ops.min(probabilities, axis=1), 1e-30)))

    return ops.convert_to_numpy(token_slopes(first_embedding(network, "gradient_reach"), ids, objective))
