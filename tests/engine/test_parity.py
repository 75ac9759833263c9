"""Stock Keras is the definition: the engine must give its outputs and every gradient."""

import itertools

import numpy as np
import pytest

from lstm_lab.engine.bridge import Engine, tf
from lstm_lab.engine.encoder import Noise
from lstm_lab.models.architecture import Architecture
from lstm_lab.models.network import build_network, cross_entropy, seeded

VOCABULARY = 40
TOLERANCE = 1e-4
PLAIN = {
    "cell": "lstm", "units": 8, "bidirectional": False, "pooling": "last", "embedding_dim": 6,
    "embedding_dropout": 0, "input_dropout": 0, "recurrent_dropout": 0, "dense_units": (), "dropout": 0,
    "output": "auto",
}  # fmt: skip


def make(seed, lengths, classes=2, **settings):
    rng = np.random.default_rng(seed)
    with seeded(seed):
        network = build_network(Architecture(**PLAIN | settings), VOCABULARY, classes)
    for variable in network.trainable_weights:  # zero biases and tiny embeddings would hide mistakes
        if variable.name in ("bias", "embeddings"):
            variable.assign_add(rng.normal(0, 0.4, variable.shape))
    lengths = np.asarray(lengths, np.int32)
    ids = rng.integers(1, VOCABULARY, lengths.sum(), dtype=np.int32)
    targets = np.eye(classes, dtype=np.float32)[rng.integers(classes, size=len(lengths))]
    return network, ids, lengths, targets[:, -network.outputs[0].shape[-1] :]


def pad(values, lengths):
    padded = np.zeros((len(lengths), lengths.max(), *values.shape[1:]), values.dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = values
    return padded


def assert_close(actual, expected, what):
    expected = np.asarray(tf.convert_to_tensor(expected))
    assert actual.shape == expected.shape, what
    assert np.abs(expected).max() > 0, what
    assert np.abs(actual - expected).max() <= TOLERANCE * np.abs(expected).max(), what


def assert_parity(network, ids, lengths, targets, noise=None, extra=(), compiled=False):
    """Both sides start from the same generator states, so they draw the same dropout masks."""
    loss = cross_entropy(network)
    engine = Engine(network, loss)
    before = [variable.numpy() for variable in network.variables]
    step = engine.gradients(ids, lengths, targets, noise or engine.draw_noise(len(lengths), len(ids)))
    for variable, value in zip(network.variables, before, strict=True):
        variable.assign(value)

    def stock():
        with tf.GradientTape() as tape:
            probabilities = network(pad(ids, lengths), training=True)
            value = loss(targets, probabilities)
        return value, probabilities, tape.gradient(value, [*engine.variables, *extra])

    value, probabilities, gradients = (tf.function(stock) if compiled else stock)()
    assert {id(v) for v in engine.variables} == {id(v) for v in network.trainable_weights}
    assert step.loss == pytest.approx(float(value), rel=TOLERANCE)
    assert_close(step.probabilities, probabilities, "probabilities")
    for variable, actual, expected in zip(engine.variables, step.gradients, gradients, strict=False):
        assert_close(actual, expected, variable.path)
    return engine, step, probabilities, gradients[len(engine.variables) :]


SHAPES = list(itertools.product(["rnn", "lstm", "gru"], [False, True], ["last", "max", "mean"]))


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES * 2)))
def test_random_networks_match_keras(seed, shape):
    rng = np.random.default_rng(seed)
    noisy = seed >= len(SHAPES)
    rates = [(0.3, 0), (0, 0.2), (0.3, 0.2)][(seed + seed // 3) % 3] if noisy else (0, 0)
    network, ids, lengths, targets = make(
        seed,
        [3, *rng.integers(1, 7, rng.choice([0, 6, 69]))],
        classes=int(rng.integers(2, 5)),
        **dict(zip(("cell", "bidirectional", "pooling"), shape, strict=True)),
        units=rng.choice([5, 16, 32, 41], rng.integers(1, 4)),
        embedding_dim=rng.choice([7, 32]),
        input_dropout=rates[0],
        recurrent_dropout=rates[1],
        dropout=0.2 * noisy,
        dense_units=[(), 9][seed % 2],
    )
    engine, *_ = assert_parity(network, ids, lengths, targets)
    assert_close(engine.predict(ids, lengths), network(pad(ids, lengths)), "prediction")


@pytest.mark.parametrize(
    ("cell", "pooling", "lengths"),
    [
        ("lstm", "last", [3000, 1, 40]),
        ("gru", "max", [2000]),
        ("rnn", "mean", [1500, 700, 2]),
        ("lstm", "max", [1, 1]),
    ],
)
def test_extreme_lengths_match_keras(cell, pooling, lengths):
    network, ids, lengths, targets = make(0, lengths, cell=cell, pooling=pooling, bidirectional=True)
    if lengths.max() == 1:  # one step never uses the recurrent kernel, so its gradient is zero
        probabilities = network(pad(ids, lengths))
        engine = Engine(network, cross_entropy(network))
    else:
        engine, _, probabilities, _ = assert_parity(network, ids, lengths, targets, compiled=True)
    assert_close(engine.predict(ids, lengths), probabilities, "prediction")


def test_many_shards_and_wide_layers_match_keras():
    lengths = np.random.default_rng(0).integers(1, 12, 300)
    network, ids, lengths, targets = make(0, lengths, units=(136, 72), input_dropout=0.2, embedding_dim=140)
    engine, *_ = assert_parity(network, ids, lengths, targets)
    assert_close(engine.predict(ids, lengths), network(pad(ids, lengths)), "prediction")


@pytest.mark.parametrize("bidirectional", [False, True])
def test_token_masks_and_perturbation_match_keras(bidirectional, monkeypatch):
    network, ids, lengths, targets = make(1, [5, 1, 9, 4], embedding_dropout=0.3, bidirectional=bidirectional)
    masks = Engine(network, None).draw_noise(len(lengths), len(ids)).token_masks
    assert set(np.unique(masks)) == {0, np.float32(1 / 0.7)}
    perturbation = np.random.default_rng(1).normal(0, 0.1, masks.shape).astype(np.float32)
    shift = tf.Variable(pad(perturbation, lengths))
    dropout = network.get_layer("embedding_dropout")
    monkeypatch.setattr(dropout, "call", lambda x, training=False: (x + shift) * pad(masks, lengths))
    noise = Noise(token_masks=masks, perturbation=perturbation)
    _, step, _, (expected,) = assert_parity(network, ids, lengths, targets, noise, extra=[shift])
    assert_close(pad(step.d_perturbation, lengths), expected, "perturbation")
