"""A fit must not depend on, or disturb, what else its process does."""

import random
import subprocess
import sys
import threading

import numpy as np
import pytest

import lstm_lab as lab
from lstm_lab.evaluation.reach import token_gradients
from lstm_lab.runtime import load_keras, load_tensorflow

SMALL = {"units": 4, "embedding_dim": 4, "epochs": 1, "learning_rate": 0.05, "verbose": False}


def averaging(vocab_size, n_classes):
    layers = load_keras().layers
    steps = [
        layers.Embedding(vocab_size, 4, mask_zero=True),
        layers.GlobalAveragePooling1D(),
        layers.Dropout(0.2),
    ]
    return load_keras().Sequential([*steps, layers.Dense(n_classes, "softmax")])


@pytest.mark.parametrize("build", [None, averaging])
def test_no_global_generator_is_read_or_reseeded(build, reviews, monkeypatch):
    def fitted():
        return lab.TextClassifier(**SMALL, build=build).fit(*reviews(40)).network_.get_weights()

    def draw():
        while not done.wait(0.0005):
            random.random()

    load_keras()
    before = random.getstate(), np.random.get_state()[1].tolist()
    monkeypatch.setattr(random, "seed", None)
    monkeypatch.setattr(np.random, "seed", None)
    alone, done = fitted(), threading.Event()
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    threading.Thread(target=draw).start()
    try:
        assert all(map(np.array_equal, fitted(), alone))
    finally:
        done.set()


@pytest.mark.parametrize(
    ("policy", "build"),
    [("mixed_float16", None), ("mixed_bfloat16", None), ("float64", None), ("mixed_float16", averaging)],
)
def test_it_trains_under_any_dtype_policy(policy, build, reviews, tmp_path):
    config = load_keras().config
    config.set_dtype_policy(policy)
    try:
        model = lab.TextClassifier(**SMALL | {"epochs": 5}, bidirectional=False, build=build)
        model.fit(*reviews(200), checkpoint_dir=tmp_path).save(tmp_path / "model")
    finally:
        config.set_dtype_policy("float32")
    assert model.engine_ == "keras-cpu"
    assert model.history_["validation_accuracy"].iloc[-1] > 0.9
    assert lab.load_model(tmp_path / "model").score(*reviews(50, seed=1)) > 0.9


def test_weights_on_another_device_hang_nothing():
    script = f"""
import lstm_lab as lab, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
with tf.device("/CPU:1"):
    model = lab.TextClassifier(**{SMALL}, adversarial=0, bidirectional=False).fit(["a b c", "d e f"], [0, 1])
    assert len(lab.gradient_reach(model, ["a b c"])) == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_each_tokens_gradient_is_the_one_that_keras_finds(labels, reviews):
    settings = {"dense_units": (9, 7), "ngram_shortcut": False, "calibrate": False, "pooling": "last"}
    model, tf = lab.TextClassifier(**SMALL, **settings).fit(*reviews(60, labels)), load_tensorflow()
    rows, network = model.vectorizer_.encode(["a superb plot of a film"]), model.network_
    embedding, least = (
        network.get_layer("embedding"),
        model.predict_proba(["a superb plot of a film"]).argmin(),
    )
    rest = load_keras().Model([network.inputs[0], embedding.output], network.outputs[0])
    with tf.GradientTape() as tape:
        tape.watch(vectors := embedding(rows.padded()))
        scores = rest([tf.constant(rows.padded()), vectors])
        value = tf.math.log(model.model_.targets.from_output(scores, load_keras().ops)[0, least])
    np.testing.assert_allclose(
        token_gradients(model.model_, rows), tape.gradient(value, vectors)[0], rtol=1e-3, atol=1e-6
    )


def test_settings_that_build_replaces_are_named_and_not_reported(reviews, capsys):
    model = lab.TextClassifier(build=averaging, units=512, cell="gru", epochs=1, verbose=False).fit(
        *reviews(20)
    )
    assert "ignored: cell, units." in capsys.readouterr().err
    assert [model.fitted_settings_[name] for name in ("cell", "units", "embedding_dim", "epochs")] == [
        None
    ] * 3 + [1]
    model.set_params(units=64, cell="lstm").fit(*reviews(20))
    assert "ignored" not in capsys.readouterr().err
