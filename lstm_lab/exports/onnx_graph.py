"""A model as an ONNX graph, from the ids of its tokenizer.json to probabilities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lstm_lab.exports.onnx_encoder import token_states
from lstm_lab.exports.onnx_ops import Graph, Value
from lstm_lab.model.architecture import EMBEDDING
from lstm_lab.model.kinds import BaselineModel, NetworkModel, Partners, damped
from lstm_lab.model.linear_table import LinearTable, scaled_to_unit_length
from lstm_lab.model.network import Network
from lstm_lab.model.ngram_table import ngram_keys, shifted
from lstm_lab.text import UNKNOWN, TextSettings, Tokenizer
from lstm_lab.text.tokenizer import RESERVED_TOKENS

# ONNX's operator, and the order in which it wants Keras's gates.
_CELLS = {"lstm": ("LSTM", (0, 3, 1, 2)), "gru": ("GRU", (0, 1, 2)), "rnn": ("RNN", (0,))}


def onnx_model(model: NetworkModel | BaselineModel, units: Sequence[str]) -> bytes:
    """`units` are the tokenizer.json's tokens by id."""
    graph = Graph()
    inputs = [Value(graph, "input_ids"), Value(graph, "attention_mask")]
    unit_ids = {unit: number for number, unit in enumerate(units)}
    ids = (inputs[0] + len(RESERVED_TOKENS) if getattr(model, "encoder", None) else inputs[0]) * inputs[1]
    ids = graph("Pad", ids, [0, 0, 0, 1])  # a batch of empty texts has no column
    if isinstance(model, BaselineModel):
        logits = _baseline(model, ids, unit_ids)
    else:
        if model.tokenizer.settings.tokens == "char_ngram" and not model.encoder:
            ids = _character_runs(model.tokenizer, ids, unit_ids)
        logits = _blend(model, _kept_tokens(model.tokenizer.settings, ids))
    by_class = model.targets.logits_by_class(logits / model.temperature, graph)
    return graph.finished(
        inputs,
        "probabilities",
        graph("Sigmoid" if model.targets.several else "Softmax", by_class),
        len(model.targets),
    )


def _blend(model: NetworkModel, ids: Value) -> Value:
    graph, shortcut = ids.graph, model.shortcut
    x = (
        token_states(model.encoder, ids)
        if model.encoder
        else graph("Gather", model.network.weights[EMBEDDING], ids)
    )
    logits = _network(model.network, ids, x)
    if not shortcut:
        return logits
    if isinstance(shortcut, Partners):
        mask, weights = ids.above(0).astype(np.float32).reshape(0, 1, -1), shortcut.linear.weights
        means = (mask @ x).reshape(0, -1) / graph("ReduceSum", mask, [2], keepdims=0)
        linear = (
            scaled_to_unit_length(means, graph("ReduceSum", means * means, [1]), graph) @ weights[:-1]
            + weights[-1]
        )
        own = _blend(shortcut.partner, graph("Gather", shortcut.partner_ids, ids).astype(np.int64))
        other = linear * (1 - shortcut.share) + own * (shortcut.share / shortcut.partner.temperature)
    else:
        keys = ngram_keys(ids, shortcut.order, shortcut.buckets, graph)
        entries = graph("Gather", shortcut.entry_after, keys).astype(np.int64)
        other = _table(shortcut.table, entries, lambda counts: graph.minimum(counts, 1.0))
    return logits * (1 - model.share) + other * model.share


def _baseline(model: BaselineModel, ids: Value, unit_ids: dict[str, int]) -> Value:
    graph, base = ids.graph, len(unit_ids)
    entry_of = {}
    for entry, term in enumerate(model.terms, start=1):
        first, _, last = term.rpartition(" ")
        entry_of[(unit_ids[first] if first else 0) * base + unit_ids[last]] = entry
    before = shifted(ids, graph)
    pairs = (before * base + ids) * before.above(0) * ids.above(0)
    entries = graph.look_up(graph.concatenate([ids, pairs], axis=1), entry_of, 0)
    return _table(model.table, entries, lambda counts: damped(counts, graph))


def _character_runs(tokenizer: Tokenizer, signs: Value, unit_ids: dict[str, int]) -> Value:
    """No tokenizer.json can give overlapping tokens, so runs are looked up here, a character at a time."""
    graph, size, base = signs.graph, tokenizer.settings.ngram_size, len(unit_ids)
    spellings = [
        [*map(unit_ids.__getitem__, token), *[0] * (size - len(token))] for token in tokenizer.vocabulary[2:]
    ]
    prefixes, runs = np.zeros(len(spellings), np.int64), signs * 0
    for place, column in enumerate(np.array(spellings).T):
        ahead = graph("Pad", signs, [0, 0, 0, place])[:, place:]
        keys = prefixes * base + column
        last = place == size - 1
        prefixes = 2 + (np.arange(len(keys)) if last else np.unique(keys, return_inverse=True)[1])
        runs = graph.look_up(
            runs * base + ahead, dict(zip(keys.tolist(), prefixes.tolist(), strict=True)), UNKNOWN
        )
    starts_a_text = shifted(signs, graph).above(0) * -1 + 1  # a text shorter than a run is one token
    return runs * signs.above(0) * (ahead + starts_a_text).above(0)


def _kept_tokens(settings: TextSettings, ids: Value) -> Value:
    """Drop unknown tokens if asked, shorten long texts, and give an empty text one unknown token."""
    graph = ids.graph
    kept = ids.above(0 if settings.keep_unknown else UNKNOWN)
    if ends := settings.kept_ends:
        from_start, from_end = (graph("CumSum", kept, 1, reverse=reverse) for reverse in (0, 1))
        kept = kept - kept * from_start.above(ends[0]) * from_end.above(ends[1])
    places = graph("CumSum", kept, 1) * kept  # dropped tokens all go to column 0, which is then cut off
    width = graph("Max", graph("ReduceMax", places).reshape(1), [1]) + 1
    packed = graph("ScatterElements", graph.zeros([ids.size(0), width], np.int64), places, ids * kept, axis=1)
    return graph.concatenate([graph("Max", packed[:, 1:2], UNKNOWN), packed[:, 2:]], axis=1)


def _network(network: Network, ids: Value, vectors: Value) -> Value:
    graph, architecture = ids.graph, network.architecture
    by_step = graph("Transpose", ids)
    real = by_step.above(0)
    lengths = graph("ReduceSum", real, [0], keepdims=0)
    x = graph("Transpose", vectors, perm=[1, 0, 2])  # [steps, texts, width]
    for names in architecture.recurrent_names:
        states, last = _recurrent(
            architecture.cell, [*map(network.arrays, names)], x, lengths.astype(np.int32)
        )
        x = graph("Transpose", states, perm=[0, 2, 1, 3]).reshape(0, 0, -1)
    mask = real.astype(np.float32).reshape(0, 0, 1)
    if architecture.pooling == "last":
        x = graph("Transpose", last, perm=[1, 0, 2]).reshape(0, -1)
    elif architecture.pooling == "max":  # no state is below -1, so padding never wins
        x = graph.maximum_along(x * mask + (mask - 1), 0)
    else:
        x = graph("ReduceSum", x * mask, [0], keepdims=0) / lengths.astype(np.float32).reshape(-1, 1)
    for depth, (kernel, bias) in enumerate(map(network.arrays, architecture.dense_names)):
        x = (graph("Relu", x) if depth else x) @ kernel + bias
    return x


def _recurrent(cell: str, directions: list[list[np.ndarray]], x: Value, lengths: Value) -> list[Value]:
    """Each step's states as [steps, directions, texts, units], and the last as [directions, texts, units]."""
    operator, order = _CELLS[cell]

    def by_gate(array: np.ndarray) -> np.ndarray:
        return np.concatenate([np.split(array, len(order), axis=-1)[gate] for gate in order], axis=-1)

    kernels, recurrent_kernels, biases = (by_gate(np.stack(part)) for part in zip(*directions, strict=True))
    # ONNX has a bias for the input and one for the state; of Keras's cells only the GRU has both.
    biases = biases.reshape(len(directions), -1) if biases.ndim == 3 else np.hstack([biases, 0 * biases])
    options: dict[str, Any] = {"linear_before_reset": 1} if cell == "gru" else {}
    options["direction"] = "bidirectional" if len(directions) == 2 else "forward"
    weights = kernels.transpose(0, 2, 1), recurrent_kernels.transpose(0, 2, 1), biases
    return x.graph.several(
        2, operator, x, *weights, lengths, hidden_size=recurrent_kernels.shape[1], **options
    )


def _table(table: LinearTable, entries: Value, amount: Callable[[Value], Value]) -> Value:
    """`entries` are [texts, any] positions in the table from 1, and 0 for none."""
    graph, size = entries.graph, len(table.levels) + 1
    rows = graph("CumSum", entries[:, :1] * 0 + 1, 0, exclusive=1)
    _, _, distinct, counts = graph.several(4, "Unique", (rows * size + entries).reshape(-1))
    by_place = graph.concatenate([entries.size(0), [1], entries.size(1)], axis=0)  # [texts, 1, any]
    repeats = graph("Reshape", graph("Gather", counts, distinct), by_place).astype(np.float32)
    share = amount(repeats) / repeats  # an entry's places in a text divide its amount among them

    def column(array: np.ndarray) -> Value:
        return graph("Gather", np.pad(array, ((1, 0), (0, 0))), entries).astype(np.float32)

    pulls = (share * column(table.steps).reshape(0, 1, -1)) @ column(table.levels)
    squares = (share * amount(repeats)) @ column(table.squares)
    return scaled_to_unit_length(pulls, squares, graph).reshape(0, -1) + table.bias
