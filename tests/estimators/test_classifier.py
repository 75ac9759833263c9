import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import lstm_lab as lab
from lstm_lab.errors import DataError, SettingError
from lstm_lab.estimators.arguments import as_labels, find_classes
from lstm_lab.model.targets import Targets
from lstm_lab.runtime import load_keras
from lstm_lab.training.groups import TECHNIQUES_OFF
from lstm_lab.training.recipe import Recipe

SMALL = {"units": 8, "embedding_dim": 8, "learning_rate": 0.03, "epochs": 4, "verbose": False}
PLAIN = TECHNIQUES_OFF | {"input_dropout": 0.0, "dropout": 0.0, "monitor": "accuracy"}


def small(**settings):
    return lab.TextClassifier(**SMALL | settings)


@pytest.fixture(scope="module")
def model(reviews):
    with warnings.catch_warnings(action="error", category=UserWarning):  # such as Keras's about masks
        return small(units=(12, 12), strip_punctuation=True).fit(*reviews(450, ("good", "bad", "plain")))


def test_it_learns_and_reports_what_it_did(model, reviews):
    assert model.score(*reviews(90, ("good", "bad", "plain"), seed=1)) > 0.95
    assert model.classes_.tolist() == ["bad", "good", "plain"]
    assert model.engine_ == "cpu-engine"
    assert model.history_["epoch"].tolist() == [1, 2, 3, 4]
    assert model.history_["validation_loss"].idxmin() == model.best_epoch_ - 1


@pytest.mark.parametrize("engine", ["auto", "keras"])
def test_a_score_does_not_depend_on_the_rest_of_the_batch(model, engine):
    texts = ["", "   ", "?!", "a superb plot", "the film " * 200]
    expected = model.predict_proba(texts)
    with warnings.catch_warnings(action="ignore"):
        other = pickle.loads(pickle.dumps(model)).set_params(engine=engine)
    assert np.allclose(expected.sum(axis=1), 1)
    assert np.allclose(other.predict_proba(texts), expected, atol=1e-5)
    assert np.allclose(other.predict_proba(texts[:3]), expected[:3], atol=1e-5)
    assert np.allclose([other.predict_proba([text])[0] for text in texts], expected, atol=1e-5)
    assert other.predict_proba([]).shape == (0, 3)


def test_texts_come_in_any_container_but_never_as_one_string(model):
    texts = ["a superb plot", "a dreadful plot"]
    for held in (texts, np.array(texts), pd.Series(texts, dtype="str")):
        assert model.predict(held).tolist() == ["good", "bad"]
    with pytest.raises(DataError, match="Put it in a list"):
        model.predict("a superb plot")


def test_threads_may_predict_at_once(model, reviews):
    batches = [reviews(400, seed=seed)[0] for seed in range(8)]
    expected = [model.predict_proba(texts) for texts in batches]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(model.predict_proba, batches), expected))


def test_the_seed_alone_decides_the_result(reviews, monkeypatch):
    def weights(seed, threads):
        monkeypatch.setenv("LSTM_LAB_THREADS", str(threads))
        model = small(units=64, batch_size=200, epochs=1, dropout=0.2, input_dropout=0.2, random_state=seed)
        return np.concatenate(model.fit(*reviews(400)).network_.get_weights(), axis=None)

    state = np.random.get_state()[1].tolist()
    first = weights(1, threads=1)
    assert np.array_equal(first, weights(np.int64(1), threads=3))
    assert not np.array_equal(first, weights(2, threads=1))
    assert np.random.get_state()[1].tolist() == state


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "RMSprop", "input_dropout": 0.0},
        # Keras's recurrent layers also draw masks when they predict, so predicting would shift their draws.
        {"optimizer": "adam", "input_dropout": 0.2, "validation_fraction": 0, "self_training": 0},
    ],
)
def test_both_engines_train_to_the_same_weights(changes, reviews):
    settings = {"epochs": 2, "learning_rate": 0.003, "dropout": 0.2, "pooling": "mean", **changes}
    data = reviews(90, ("good", "bad", "bad"))
    fast, stock = (
        small(**settings, bidirectional=False, engine=engine).fit(*data, unlabelled=reviews(40, seed=1)[0])
        for engine in ("auto", "keras")
    )
    assert stock.engine_ == "keras-cpu"
    for ours, theirs in zip(fast.network_.get_weights(), stock.network_.get_weights(), strict=True):
        assert np.allclose(ours, theirs, atol=2e-4)
    assert np.allclose(
        fast.history_.drop(columns="seconds"),
        stock.history_.drop(columns="seconds"),
        atol=1e-4,
        equal_nan=True,
    )


def test_every_keras_optimizer_has_a_name():
    for name in (
        "SGD",
        "AdamW",
        "Nadam",
        "Adagrad",
        "Adadelta",
        "Adamax",
        "Adafactor",
        "Ftrl",
        "Lion",
        "Lamb",
    ):
        schedule = Recipe.sized(small(optimizer=name.lower()).get_params()).steps
        assert type(schedule.make_optimizer()).__name__ == name


def test_scikit_learn_can_search_over_it(reviews):
    pipeline = make_pipeline(
        FunctionTransformer(lambda texts: [text.upper() for text in texts]), small(**PLAIN)
    )
    search = GridSearchCV(pipeline, {"textclassifier__learning_rate": [1e-6, 0.05]}, cv=2, refit=False)
    assert search.fit(*reviews(240, (7, -1))).best_params_ == {"textclassifier__learning_rate": 0.05}
    assert clone(small(units=[3, 2])).units == [3, 2]
    with pytest.raises(NotFittedError):
        small().predict(["a"])


def test_class_weights_raise_the_rare_class():
    texts, labels = [f"same {row}" for row in range(200)], [row % 10 == 0 for row in range(200)]
    settings = {
        "strip_digits": True,
        "validation_fraction": 0,
        "batch_size": 200,
        "epochs": 50,
        "bidirectional": False,
    }
    for rule, share in ((None, 0.1), ("sqrt", 0.25), ("balanced", 0.5)):
        model = small(**PLAIN | settings, class_weight=rule).fit(texts, labels)
        assert model.predict_proba(["same"])[0, 1] == pytest.approx(share, abs=0.03)


def test_calibration_tames_an_overfitted_model_and_keeps_its_answers(reviews):
    def noisy(count, seed):
        texts, labels = reviews(count, (0, 1), seed)
        return texts, np.array(labels) ^ (np.random.default_rng(seed).random(count) < 0.25)

    settings = {"units": 32, "epochs": 1, "batch_size": 1, "learning_rate": 0.2}
    raw, calibrated = (
        small(**PLAIN | settings, class_weight="sqrt", calibrate=flag).fit(
            *noisy(60, 0), validation_data=noisy(500, 1)
        )
        for flag in (False, True)
    )
    texts, labels = noisy(1000, 2)
    assert calibrated.temperature_ > 1.5
    assert (
        log_loss(labels, calibrated.predict_proba(texts)) < log_loss(labels, raw.predict_proba(texts)) - 0.05
    )
    assert np.array_equal(raw.predict(texts), calibrated.predict(texts))


@pytest.mark.parametrize(
    "labels",
    [["b", "a"], [3, -1], [True, False], [5.0, 2.0], np.array(["x", "é"]),
     pd.Series(["b", "a"], dtype="category"), pd.to_datetime(["2020-01-02", "2020-01-01"])],
)  # fmt: skip
def test_labels_keep_their_kind(labels):
    classes = find_classes(as_labels(labels, 2))
    assert list(classes) == sorted(labels)
    restored = Targets.from_json(Targets.of(classes).as_json()).classes
    assert restored.dtype == classes.dtype
    assert np.array_equal(restored, classes)


@pytest.mark.parametrize(
    ("settings", "labels", "error", "message"),
    [
        ({}, ["a", "a", "a"], DataError, "at least two classes"),
        ({}, ["a", None, "b"], DataError, "Label 1"),
        ({}, ["a", 1, "b"], DataError, "mix int and str"),
        ({}, ["a", "b"], DataError, "each of the 3 texts"),
        ({"output": "sigmoid"}, [0, 1, 2], SettingError, "softmax"),
        ({"cell": "lsmt"}, [0, 1, 1], SettingError, "'lstm', 'gru', 'rnn'"),
        ({"optimizer": "adamm"}, [0, 1, 1], SettingError, "Did you mean 'adam'"),
        ({"units": ()}, [0, 1, 1], SettingError, "at least one layer"),
        ({"dropout": 1}, [0, 1, 1], SettingError, "below 1"),
        ({"epochs": 0}, [0, 1, 1], SettingError, "epochs must be"),
        ({"learning_rate": "1e-3"}, [0, 1, 1], SettingError, "above 0"),
        ({"epochs": "aut"}, [0, 1, 1], SettingError, "epochs must be"),
        ({"adversarial": -1}, [0, 1, 1], SettingError, "adversarial must be a number from 0"),
        ({"build": print}, [0, 1, 1], SettingError, "must return a Keras model"),
        ({"vectors": "corpsu"}, [0, 1, 1], DataError, "'corpus', 'random' or a file"),
        ({"random_state": -1}, [0, 1, 1], SettingError, "random_state"),
    ],
)
def test_mistakes_name_their_cause(settings, labels, error, message):
    with pytest.raises(error, match=message):
        small(**settings).fit(["a", "b", "c"], labels)


def sequential(*middle, masked=True, activation="softmax"):
    def build(vocab_size, n_classes):
        keras = load_keras()
        layers = [getattr(keras.layers, name)(*arguments, **options) for name, arguments, options in middle]
        embedding = keras.layers.Embedding(vocab_size, 8, mask_zero=masked)
        return keras.Sequential([embedding, *layers, keras.layers.Dense(n_classes, activation)])

    return build


AVERAGE = ("GlobalAveragePooling1D", (), {})


def test_a_users_stacked_network_trains_and_skips_padding(reviews):
    build = sequential(("GRU", (8,), {"return_sequences": True}), AVERAGE)
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = small(build=build).fit(*reviews(400))
    assert model.engine_ == "cpu-engine"
    assert model.score(*reviews(50, seed=1)) > 0.9
    assert np.allclose(
        model.predict_proba(["a plot"])[0], model.predict_proba(["a plot", "a " * 50])[0], atol=1e-6
    )


def test_a_users_network_that_reads_padding_always_gets_the_same_amount(reviews):
    build = sequential(AVERAGE, masked=False)
    with pytest.warns(UserWarning, match="padded to 20 tokens"):
        model = small(build=build, max_length=20, epochs=1).fit(*reviews(40))
    assert np.allclose(
        model.predict_proba(["a plot"])[0], model.predict_proba(["a plot", "a " * 50])[0], atol=1e-6
    )
    with pytest.raises(SettingError, match="mask_zero=True, or set max_length"):
        small(build=build, max_length=None).fit(*reviews(40))


def test_a_users_network_must_give_probabilities(reviews):
    with pytest.raises(SettingError, match="must end in Dense"):
        small(build=sequential(AVERAGE, activation=None)).fit(*reviews(40))
    with pytest.raises(SettingError, match="must return a Keras model"):
        small(build=lambda *_: None).fit(*reviews(40))
