"""Networks from build=: which of them the engine takes, and that it then computes what Keras does."""

import itertools

import numpy as np
import pytest

import lstm_lab as lab
from lstm_lab.backends.bridge import Engine, tf
from lstm_lab.backends.building import build_network
from lstm_lab.backends.own_networks import build_own
from lstm_lab.backends.recognition import Unsuited, recognise
from lstm_lab.errors import SettingError
from lstm_lab.model.architecture import Architecture
from lstm_lab.model.keras_code import keras_code
from lstm_lab.model.targets import Targets
from lstm_lab.runtime import load_keras
from lstm_lab.text import Sequences

keras = load_keras()
layers = keras.layers
QUICK = {"epochs": 3, "learning_rate": 0.05, "verbose": False}
THREE = Targets.of(np.arange(3))
ROWS = Sequences(np.arange(11, dtype=np.int32) % 8 + 1, np.array([6, 1, 4], np.int32))
STEPS = {"return_sequences": True}


def chain(middle, embedding=None, last=None):
    """`middle` makes the layers between the embedding and the output."""

    def build(vocab_size, n_classes):
        first = layers.Embedding(vocab_size + 2, 6, **{"mask_zero": True} | (embedding or {}))
        return keras.Sequential(
            [first, *middle(), *(last(n_classes) if last else [layers.Dense(n_classes, "softmax")])]
        )

    return build


def defined(code):
    exec(code, namespace := {})
    return namespace["build"]


def stock_layers(network):
    """Each layer's class and settings, without what is arbitrary."""

    def plain(config):
        skipped = ("name", "mask_zero", "build_config")
        return (
            {k: plain(v) for k, v in config.items() if k not in skipped}
            if isinstance(config, dict)
            else config
        )

    return [(type(layer), plain(layer.get_config())) for layer in network.layers]


SHAPES = list(itertools.product(["rnn", "lstm", "gru"], [False, True], ["last", "max", "mean"]))


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_the_code_of_a_model_builds_that_model_and_returns_to_the_engine(seed, shape):
    rng = np.random.default_rng(seed)
    rates = ("embedding_dropout", "input_dropout", "recurrent_dropout", "dropout")
    architecture = Architecture(
        **dict(zip(("cell", "bidirectional", "pooling"), shape, strict=True)),
        units=[(4,), (3, 5)][(seed + seed // 6) % 2],
        **{name: float(rng.choice([0, 0.25])) for name in rates},
        embedding_dim=6,
        dense_units=[(), (7,), (7, 2)][seed % 3],
        output=["auto", "softmax", "auto", "sigmoid", "auto"][seed % 5],
    )
    targets = Targets.of(np.arange(2 + (seed % 5 < 2)), architecture.output)
    built, code = build_network(architecture, 9, targets, 0), keras_code(architecture)
    written = build_own(defined(code), 9, targets, 0)
    assert stock_layers(written) == stock_layers(built)
    for network in (written, built):
        network.set_weights([np.random.default_rng(0).normal(size=each.shape) for each in built.weights])
    np.testing.assert_allclose(written(ROWS.padded()), built(ROWS.padded()), atol=1e-6)
    assert recognise(written, 9, targets).weight_names == architecture.weight_names
    assert max(map(len, code.splitlines())) <= 110


@pytest.mark.parametrize(
    "build",
    [
        chain(lambda: [layers.LSTM(4), layers.Dropout(0.5), layers.Dense(5, "relu")]),
        chain(lambda: [layers.GRU(4, dropout=0.2, **STEPS), layers.Dropout(0.3), layers.GRU(3)]),
        chain(
            lambda: [layers.SpatialDropout1D(0.3), layers.SimpleRNN(4, **STEPS), layers.GlobalMaxPooling1D()]
        ),
        chain(
            lambda: [
                layers.Bidirectional(layers.LSTM(5, **STEPS)),
                layers.SpatialDropout1D(0.3),
                layers.Bidirectional(layers.LSTM(3, recurrent_dropout=0.2, **STEPS)),
                layers.Dropout(0.3),
                layers.GlobalAveragePooling1D(),
            ],
            last=lambda n_classes: [layers.Dense(n_classes), layers.Activation("softmax")],
        ),
    ],
)
def test_a_students_network_gets_kerass_gradients_on_the_engine(build):
    network = build_own(build, 9, THREE, 0)
    engine, wanted = Engine(network, recognise(network, 9, THREE), THREE), np.eye(3, dtype=np.float32)[:1]
    row = ROWS.take(np.array([0]))  # without padding, both sides draw masks of one shape
    before = [variable.numpy() for variable in network.variables]
    step = engine.gradients(row, wanted, np.ones(1, np.float32))
    for variable, value in zip(network.variables, before, strict=True):
        variable.assign(value)
    with tf.GradientTape() as tape:
        loss = keras.losses.categorical_crossentropy(wanted, network(row.padded(), training=True))
    for ours, theirs in zip(step.gradients, tape.gradient(loss, engine.variables), strict=True):
        np.testing.assert_allclose(ours, tf.convert_to_tensor(theirs), atol=1e-6)


class Leaky(layers.Layer):
    """A student's own cell, which keeps half of its state."""

    state_size = output_size = 4

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], 4))

    def call(self, inputs, states):
        state = 0.5 * states[0] + keras.ops.matmul(inputs, self.kernel)
        return state, [state]


def rewired(connect):
    def build(vocab_size, n_classes):
        ids = keras.Input((None,), dtype="int32")
        x = connect(layers.Embedding(vocab_size, 4, mask_zero=True)(ids))
        return keras.Model(ids, layers.Dense(n_classes, "softmax")(x))

    return build


def dropped_twice(x):
    dropout = layers.Dropout(0.5)
    return dropout(layers.LSTM(4)(dropout(x)))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (chain(lambda: [layers.LSTM(4)], {"mask_zero": False}), "Embedding has mask_zero=False"),
        (chain(lambda: [layers.LSTM(4)], {"trainable": False}), "Embedding has trainable=False"),
        (chain(lambda: [layers.LSTM(4, activation="relu")]), "LSTM.* activation='relu'"),
        (chain(lambda: [layers.LSTM(4, go_backwards=True)]), "LSTM.* go_backwards"),
        (chain(lambda: [layers.GRU(4, reset_after=False)]), "GRU.* reset_after"),
        (chain(lambda: [layers.GRU(4, kernel_regularizer="l2")]), "GRU.* a kernel_regularizer"),
        (chain(lambda: [layers.GRU(4, **STEPS), layers.LSTM(4)]), "LSTM.* mixes"),
        (chain(lambda: [layers.Bidirectional(layers.GRU(4), "sum")]), "Bidirectional.* merge_mode"),
        (
            chain(lambda: [layers.Bidirectional(layers.GRU(4, **STEPS)), layers.GlobalMaxPooling1D()]),
            "GlobalMaxPooling1D.* reads the padding",
        ),
        (chain(lambda: [layers.LSTM(4), layers.Dense(4, "tanh")]), "Dense.* activation='tanh'"),
        (chain(lambda: [layers.LSTM(4), layers.BatchNormalization()]), "no BatchNormalization"),
        (chain(lambda: [layers.GlobalAveragePooling1D()]), "GlobalAveragePooling1D.* a recurrent layer"),
        (chain(lambda: [layers.RNN(Leaky())]), "no RNN"),
        (rewired(lambda x: layers.LSTM(4)(x) * 2), "no Multiply"),
        (rewired(lambda x: layers.Dropout(0.5)(layers.LSTM(4)(x), training=True)), "Dropout .* in training"),
        (rewired(dropped_twice), "Dropout .* twice"),
    ],
)
def test_any_other_network_is_left_to_keras_with_the_layer_that_decided(build, cause):
    with pytest.raises(Unsuited, match=cause):
        recognise(build_own(build, 9, THREE, 0), 9, THREE)


def test_padding_that_is_hidden_wrongly_is_found_by_the_probe():
    code = lab.TextClassifier(units=4).keras_code()
    with pytest.raises(Unsuited, match="other answers"):
        recognise(build_own(defined(code.replace("x, -1.0)", "x, 0.0)")), 9, THREE, 0), 9, THREE)


@pytest.mark.parametrize("more", [{}, {"vectors": "corpus", "adversarial": 0.05, "ngram_shortcut": True}])
def test_a_stock_network_trains_saves_and_exports_like_any_other(more, reviews, tmp_path, capsys):
    texts, labels = reviews(300, "aaab")
    model = lab.TextClassifier(build=chain(lambda: [layers.LSTM(8)]), **QUICK | more).fit(texts, labels)
    assert (model.engine_, capsys.readouterr().err) == ("cpu-engine", "")
    assert model.score(*reviews(60, "aaab", 1)) > 0.9
    model.save(tmp_path / "model")
    model.export(tmp_path / "served", format="onnx")
    assert (tmp_path / "model" / "weights.npz").is_file()
    opened, ids = lab.load_model(tmp_path / "model"), model.vectorizer_.encode(texts).padded()
    for network in (model.network_, opened.network_):
        np.testing.assert_allclose(network(ids), opened.predict_proba(texts), atol=1e-5)
    assert "layers.LSTM(8)" in opened.keras_code()
    assert opened.trace(texts[0]).state.shape[1] == 8


def test_an_own_cell_gets_a_notice_corpus_vectors_and_its_gradients_reach(reviews, capsys):
    build = chain(lambda: [layers.RNN(Leaky(), name="mine")])
    model = lab.TextClassifier(build=build, vectors="corpus", **QUICK | {"epochs": 1, "learning_rate": 1e-9})
    model.fit(*reviews(100))
    assert "because the engine has no RNN 'mine'" in capsys.readouterr().err
    assert np.abs(model.word_vectors_).max() > 0.1  # Keras starts them within 0.05
    np.testing.assert_allclose(
        lab.gradient_reach(model, ["the plot was a film"]), 0.5 ** np.arange(5), rtol=1e-4
    )
    assert "def build" in model.keras_code()
    with pytest.raises(SettingError, match="trace needs"):
        model.trace("the plot")
    with pytest.raises(SettingError, match=r"ngram_shortcut .* 'mine'"):
        model.set_params(ngram_shortcut=True).fit(*reviews(100))


def test_a_vector_file_must_fit_the_embedding(reviews, tmp_path):
    (tmp_path / "vectors.txt").write_text("superb 1 0\nplot 0 1\n")
    model = lab.TextClassifier(
        build=chain(lambda: [layers.LSTM(4)]), vectors=tmp_path / "vectors.txt", **QUICK
    )
    with pytest.raises(SettingError, match=r"Embedding\(vocab_size, 2\)"):
        model.fit(*reviews(40))


def test_a_models_own_code_passed_back_trains_the_very_same_model(reviews):
    small = {"embedding_dim": 4, "units": 3, "dropout": 0.3}
    model = lab.studies.lstm_model("quick", epochs=1, **small)
    again = lab.studies.lstm_model("quick", epochs=1, build=defined(model.keras_code()))
    texts, labels = reviews(80)
    np.testing.assert_array_equal(*(each.fit(texts, labels).predict_proba(texts) for each in (model, again)))


def test_a_students_usual_slips_are_named(reviews, capsys):
    def fit(build):
        return lab.TextClassifier(build=build, epochs=1, max_length=20, verbose=False).fit(*reviews(40))

    with pytest.raises(ValueError, match="return_sequences=True"):
        fit(chain(lambda: [layers.LSTM(4), layers.LSTM(4)]))
    with pytest.raises(SettingError, match=r"Embedding\(vocab_size"):
        fit(lambda _, n: chain(lambda: [layers.LSTM(4)])(1, n))
    with pytest.warns(UserWarning, match="reads padding"):
        model = fit(defined(lab.TextClassifier(units=4).keras_code().replace("GlobalMax", "GlobalAverage")))
    assert "ops.where" in capsys.readouterr().err
    with pytest.raises(SettingError, match=r"ops\.where"):
        model.trace("a plot")
