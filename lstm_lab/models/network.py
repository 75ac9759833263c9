"""Builds Keras networks, of stock layers only, from right-padded token ids to probabilities."""

import random
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lstm_lab.errors import SettingError
from lstm_lab.models.architecture import CELL_LAYERS, Architecture
from lstm_lab.models.ngrams import NGramModel
from lstm_lab.runtime import load_keras

keras = load_keras()
_PROBE_WIDTH = 16
_seeding = threading.Lock()


def build_network(architecture: Architecture, vocab_size: int, n_classes: int) -> Any:
    layers, ops = keras.layers, keras.ops
    ids = keras.Input((None,), dtype="int32", name="token_ids")  # [rows, steps]
    # Keras loses the mask after a recurrent layer, so each layer that needs it is handed it.
    mask = ops.not_equal(ids, 0)
    embedding = layers.Embedding(vocab_size, architecture.embedding_dim, name="embedding")
    x = embedding(ids)  # [rows, steps, width]
    if architecture.embedding_dropout:
        x = layers.Dropout(architecture.embedding_dropout, name="embedding_dropout")(x)
    for depth, units in enumerate(architecture.units, start=1):
        layer = getattr(layers, CELL_LAYERS[architecture.cell])(
            units,
            dropout=architecture.input_dropout,
            recurrent_dropout=architecture.recurrent_dropout,
            return_sequences=depth < len(architecture.units) or architecture.pooling != "last",
            name=f"{architecture.cell}_{depth}",
        )
        if architecture.bidirectional:
            layer = layers.Bidirectional(layer, name=f"bidirectional_{layer.name}")
        x = keep_masks(layer)(x, mask=mask)
    if architecture.pooling == "max":  # no state is below -1, so padding never wins
        x = layers.GlobalMaxPooling1D(name="max_pooling")(ops.where(ops.expand_dims(mask, -1), x, -1.0))
    elif architecture.pooling == "mean":
        x = layers.GlobalAveragePooling1D(name="mean_pooling")(x, mask=mask)

    outputs = architecture.output_units(n_classes)
    head = [
        layers.Dense(units, "relu", name=f"dense_{i}") for i, units in enumerate(architecture.dense_units, 1)
    ]
    head.append(layers.Dense(outputs, "sigmoid" if outputs == 1 else "softmax", name="probabilities"))
    for depth, dense in enumerate(head, start=1):  # [rows, width]
        if architecture.dropout:
            x = layers.Dropout(architecture.dropout, name=f"dropout_{depth}")(x)
        x = dense(x)
    return keras.Model(ids, x, name=f"{architecture.cell}_classifier")


def add_shortcut(network: Any, ngrams: NGramModel, share: float) -> Any:
    """A trained network from `build_network`, with logits that are `share` the n-gram model's."""
    ids, last = network.inputs[0], network.layers[-1]
    output = keras.layers.Dense.from_config(last.get_config())
    joined = keras.layers.Concatenate(name="with_shortcut")([last.input, ngrams.as_layer()(ids)])
    blended = keras.Model(ids, output(joined), name=network.name)
    kernel, bias = (weights * (1 - share) for weights in last.get_weights())
    output.set_weights([np.vstack([kernel, share * np.eye(last.units)]), bias + share * ngrams.bias])
    return blended


def build_custom(build: Callable[[int, int], Any], vocab_size: int, n_classes: int) -> Any:
    """Call a user's builder, and check that its network gives one probability per class."""
    with _quiet_about_masks():
        network = build(vocab_size, n_classes)
        if not isinstance(network, keras.Model):
            raise SettingError(f"build must return a Keras model, not {type(network).__name__}.")
        if not hasattr(network, "inputs"):  # it has not been told its input yet
            network = keras.Sequential([keras.Input((None,), dtype="int32"), network])
    width = keep_masks(network).inputs[0].shape[1] or _PROBE_WIDTH
    output = _probe(network, np.arange(4 * width).reshape(4, width) % (vocab_size - 1) + 1)
    sigmoid = output.shape == (4, 1) and n_classes == 2 and _ends_in_sigmoid(network)
    softmax = (
        output.shape == (4, n_classes) and (output >= 0).all() and np.allclose(output.sum(1), 1, atol=1e-3)
    )
    if not (sigmoid or softmax):
        raise SettingError(
            f"The network from build must end in Dense({n_classes}, 'softmax')"
            + (" or Dense(1, 'sigmoid')" if n_classes == 2 else "")
            + f"; its output, of shape {network.outputs[0].shape}, is not such probabilities."
        )
    return network


def load_network(path: Path) -> Any:
    with _quiet_about_masks():
        return keep_masks(keras.saving.load_model(path, compile=False, safe_mode=True))


def fixed_width(network: Any, max_length: int | None) -> int | None:
    """A network that reads padding gets the same amount always, or a score would depend on its batch."""
    if not _reads_padding(network):
        return None
    width = network.inputs[0].shape[1] or max_length or 0
    if max_length is None or max_length > width:
        raise SettingError(
            f"The network from build takes {width} tokens: set max_length={width}."
            if width
            else "The network from build reads padding: embed with mask_zero=True, or set max_length."
        )
    if not network.inputs[0].shape[1]:
        warnings.warn(
            f"The network from build reads padding, so every text is padded to {width} tokens. "
            "Recurrent and average-pooling layers skip it if the Embedding has mask_zero=True.",
            stacklevel=4,
        )
    return width


def _reads_padding(network: Any) -> bool:
    """Whether a text's score changes with the number of zeros after it."""
    if network.inputs[0].shape[1]:
        return True
    text = np.ones((1, _PROBE_WIDTH), np.int32)
    return not np.allclose(_probe(network, text), _probe(network, np.pad(text, ((0, 0), (0, 9)))), 0, 1e-6)


def keep_masks(layer: Any) -> Any:
    """Let recurrent layers pass their mask on. Keras 3.16 drops it, and warns even where none is lost."""
    for inner in layer._flatten_layers():
        if isinstance(inner, keras.layers.RNN | keras.layers.Bidirectional):
            inner.supports_masking = True
    return layer


def cross_entropy(network: Any, class_weights: np.ndarray | None = None) -> Callable[[Any, Any], Any]:
    """A batch's mean loss: binary cross-entropy for one sigmoid unit, and categorical for a softmax."""
    binary, ops = network.outputs[0].shape[-1] == 1, keras.ops
    of_rows = keras.losses.binary_crossentropy if binary else keras.losses.categorical_crossentropy

    def loss(targets: Any, probabilities: Any) -> Any:
        losses = of_rows(targets, probabilities)
        if class_weights is not None:
            shares = ops.concatenate([1 - targets, targets], axis=1) if binary else targets
            losses = losses * ops.sum(shares * ops.convert_to_tensor(class_weights, "float32"), axis=1)
        return ops.mean(losses)

    return loss


def divide_logits(network: Any, temperature: float) -> bool:
    """Scale the output layer's weights, so the network alone is calibrated. False if it has no such layer."""
    last = _last_layer(network)
    if type(last) is not keras.layers.Dense or last.activation.__name__ not in ("sigmoid", "softmax"):
        return False
    last.set_weights([weights / np.float32(temperature) for weights in last.get_weights()])
    return True


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers made in here take their weights and dropout from `seed`. Global generators are restored."""
    with _seeding:
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            keras.utils.set_random_seed(seed)
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@contextmanager
def _quiet_about_masks() -> Iterator[None]:
    """For layers that are called before `keep_masks` can reach them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
        yield


def _probe(network: Any, ids: np.ndarray) -> np.ndarray:
    return keras.ops.convert_to_numpy(network(ids.astype(np.int32), training=False))


def _ends_in_sigmoid(network: Any) -> bool:
    """Untrained logits also lie between 0 and 1 at times, so values alone cannot tell."""
    return getattr(_last_layer(network), "activation", keras.activations.sigmoid) is keras.activations.sigmoid


def _last_layer(layer: Any) -> Any:
    return _last_layer(layer.layers[-1]) if isinstance(layer, keras.Sequential | keras.Function) else layer
