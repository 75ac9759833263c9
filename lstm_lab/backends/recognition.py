"""Tells whether a user's Keras network is one that the engine computes, and if not, which layer decided."""

from collections import deque
from typing import Any

import numpy as np

from lstm_lab.backends.building import as_arrays
from lstm_lab.backends.own_networks import probe
from lstm_lab.model.architecture import CELL_LAYERS, Architecture
from lstm_lab.model.targets import Targets, log_probabilities
from lstm_lab.runtime import load_keras
from lstm_lab.text import Sequences

keras = load_keras()
layers = keras.layers

_CELLS = {getattr(layers, name): cell for cell, name in CELL_LAYERS.items()}
_DROPOUTS = layers.Dropout, layers.SpatialDropout1D
_POOLINGS = {layers.GlobalMaxPooling1D: "max", layers.GlobalAveragePooling1D: "mean"}
_LAYERS = {layers.Embedding, layers.Dense, layers.Activation, *_DROPOUTS, *_CELLS, *_POOLINGS}
_MASK_OPERATIONS = {"NotEqual", "ExpandDims", "Where"}  # what keras_code writes, or mask_zero adds
# Initialisers, dropout rates and widths are free. Regularisers and constraints must be absent.
_REQUIRED = {
    **dict.fromkeys(("trainable", "use_bias", "reset_after"), True),
    **dict.fromkeys(("go_backwards", "stateful", "return_state", "keepdims"), False),
    **dict.fromkeys(("noise_shape", "lora_rank", "quantization_config")),
    "recurrent_activation": "sigmoid",
    "merge_mode": "concat",
    "data_format": "channels_last",
}
_PROBE_LENGTHS, _PROBE_TOLERANCE = np.array([1, 1, 1, 1, 2, 3, 5, 8], np.int32), 1e-3


class Unsuited(Exception):
    """Its text completes "The network runs on Keras, because …"."""


def recognise(network: Any, vocab_size: int, targets: Targets) -> Architecture:
    """The architecture that predicts as `network` does. Its rates are 0: dropout stays in the layers."""
    graph = keras.Model(network.inputs, network.outputs)
    chain = deque(_plain_layers(graph))

    def take(*kinds: type) -> Any:
        return chain.popleft() if chain and type(chain[0]) in kinds else None

    def need(*kinds: type) -> Any:
        if found := take(*kinds):
            return found
        wanted = "a recurrent layer" if layers.LSTM in kinds else kinds[0].__name__
        raise Unsuited(f"{_called(chain[0]) if chain else 'its end'} is in place of {wanted}")

    # A mask may come from the layer or be passed by hand. The probe shows whether it arrives.
    by_hand = any(type(each).__name__ == "NotEqual" for each in graph.operations)
    embedding, dropped = need(layers.Embedding), False
    _checked(embedding, mask_zero=embedding.mask_zero or not by_hand)
    stack: list[list[Any]] = []
    while not stack or stack[-1][0].return_sequences:
        dropped = bool(take(*_DROPOUTS))
        if stack and chain and type(chain[0]) in _POOLINGS:
            break
        stack.append(_directions(need(layers.Bidirectional, *_CELLS), stack))
    top = stack[-1][0]
    pooling = _POOLINGS[type(pool := _checked(need(*_POOLINGS)))] if top.return_sequences else "last"
    hidden = any(type(each).__name__ == "Where" for each in graph.operations)
    if pooling == "max" and not hidden and (top.zero_output_for_mask or dropped):
        raise Unsuited(f"{_called(pool)} also reads the padding. keras_code() shows how to hide it")
    if pooling == "mean" and hidden:
        raise Unsuited(f"{_called(pool)} averages what ops.where filled in. Drop that, and pass mask=mask")
    if pooling == "max" and dropped:
        raise Unsuited(f"the engine has no dropout before {_called(pool)}")

    head = []
    while chain:
        take(layers.Dropout)
        dense = _checked(need(layers.Dense))
        active = (take(layers.Activation) if dense.activation is keras.activations.linear else None) or dense
        head.append(_checked(active, activation="relu" if chain else targets.activation) and dense.units)
    architecture = Architecture(
        cell=_CELLS[type(top)],
        units=tuple(ways[0].units for ways in stack),
        bidirectional=len(stack[0]) == 2,
        pooling=pooling,
        embedding_dim=embedding.output_dim,
        dense_units=tuple(head[:-1]),
        output=targets.activation,
        encoder=None,
        **dict.fromkeys(("embedding_dropout", "input_dropout", "recurrent_dropout", "dropout"), 0.0),
    )
    _confirm(network, architecture, vocab_size, targets)
    return architecture


def _plain_layers(graph: Any) -> list[Any]:
    """In order, each of a stock class and used once, with nothing between them but the mask."""
    found = [each for each in graph.operations if not isinstance(each, layers.InputLayer)]
    for each in found:
        inner = each.forward_layer if type(each) is layers.Bidirectional else each
        is_mask = not isinstance(each, layers.Layer) and type(each).__name__ in _MASK_OPERATIONS
        if type(inner) not in _LAYERS and not is_mask:
            raise Unsuited(f"the engine has no {_called(inner)}")
        if type(each) is layers.Dropout:
            _checked(each)
    for entry in graph.get_config()["layers"]:
        calls = entry["inbound_nodes"]
        if calls[1:] or any(call["kwargs"].get("training") for call in calls):
            raise Unsuited(f"{entry['class_name']} {entry['name']!r} is used twice, or always in training")
        if entry["class_name"] == "NotEqual" and calls[0]["args"][1] != 0:
            raise Unsuited(f"NotEqual {entry['name']!r} masks something other than the padding")
    return [each for each in found if isinstance(each, layers.Layer)]


def _directions(layer: Any, below: list[list[Any]]) -> list[Any]:
    both = type(layer) is layers.Bidirectional
    ways = [_checked(layer).forward_layer, layer.backward_layer] if both else [layer]
    first = (below[0] if below else ways)[0]
    for backward, way in enumerate(ways):
        if (
            type(way) is not type(first)
            or way.units != ways[0].units
            or (below and len(below[0]) != len(ways))
        ):
            raise Unsuited(f"{_called(layer)} mixes kinds of cell, or one direction with two")
        _checked(way, activation="tanh", go_backwards=bool(backward))
    return ways


def _checked(layer: Any, **required: Any) -> Any:
    for name, value in layer.get_config().items():
        extra = name.endswith(("_regularizer", "_constraint"))
        if value != (_REQUIRED | required).get(name, None if extra else value):
            shown = f"a {name}" if isinstance(value, dict) else f"{name}={value!r}"
            raise Unsuited(f"{_called(layer)} has {shown}")
    return layer


def _confirm(network: Any, architecture: Architecture, vocab_size: int, targets: Targets) -> None:
    """With weights large enough to show any difference, on rows that are mostly padding."""
    rng, own = np.random.default_rng(0), network.get_weights()
    lengths = np.minimum(_PROBE_LENGTHS, (width := network.inputs[0].shape[1]) or _PROBE_LENGTHS)
    rows = Sequences(rng.integers(1, vocab_size, lengths.sum(), np.int32), lengths)
    embeddings, *others = (rng.standard_normal(each.shape, np.float32) for each in own)
    network.set_weights([embeddings, *(each / np.sqrt(len(each)) for each in others)])
    try:
        scores = probe(network, rows.padded(width))
        logits = as_arrays(network, architecture, vocab_size).logits(rows)
    finally:
        network.set_weights(own)
    theirs = targets.from_output(scores)
    ours = targets.probabilities(targets.logits_by_class(logits))
    if not np.allclose(log_probabilities(theirs), log_probabilities(ours), 0, _PROBE_TOLERANCE):
        raise Unsuited("its layers are connected in a way that gives other answers than the engine's")


def _called(layer: Any) -> str:
    """Its class, and its name if that says more."""
    kind = type(layer).__name__
    return kind if layer.name.replace("_", "").startswith(kind.lower()) else f"{kind} {layer.name!r}"
