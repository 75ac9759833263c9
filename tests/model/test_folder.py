import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lstm_lab import BaselineClassifier, TextClassifier, load_model
from lstm_lab.errors import SettingError, StorageError
from lstm_lab.runtime import load_keras

AWKWARD = ["red\u2028fox owl", "wait\x85what", "żółw 猫", ""]
SMALL = {"embedding_dim": 4, "epochs": 1, "verbose": False}


@pytest.fixture(scope="module")
def model(reviews):
    texts, labels = reviews(60, ("gut", "żle"))
    return TextClassifier(**SMALL, units=(4, 4)).fit([*texts, *AWKWARD * 3], labels + labels[:12])


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_moved_model_is_the_same_model(model, saved):
    loaded = TextClassifier.load(saved.rename(saved.with_name("it's moved")))
    assert loaded.get_params() == model.get_params()
    assert loaded.history_.equals(model.history_)
    assert (loaded.best_epoch_, loaded.engine_) == (model.best_epoch_, model.engine_)
    assert np.array_equal(loaded.predict_proba(AWKWARD), model.predict_proba(AWKWARD))
    assert loaded.predict(AWKWARD).tolist() == model.predict(AWKWARD).tolist()


def test_it_holds_json_and_named_arrays_only(model, saved):
    assert sorted(path.name for path in saved.iterdir()) == ["model.json", "weights.npz"]
    with np.load(saved / "weights.npz", allow_pickle=False) as arrays:
        assert list(arrays) == list(model.weights_)
        assert arrays["lstm_2.backward.recurrent_kernel"].shape == (4, 16)
    with pytest.raises(ValueError, match="read-only"):
        model.weights_["embedding"][0] = 1


def test_its_keras_copy_opens_with_keras_alone_and_it_opens_in_any_locale(model, saved):
    TextClassifier.load(saved).network_.save(saved / "network.keras")
    script = f"""
import json, sys, keras, numpy as np
network = keras.saving.load_model(sys.argv[1] + "/network.keras")
scores = [float(network(np.array([row]))[0, 0]) for row in ([1, 2, 3], [1, 2, 3, 0, 0, 0, 0, 0])]
assert "lstm_lab" not in sys.modules
from lstm_lab import TextClassifier
print(json.dumps([scores, TextClassifier.load(sys.argv[1]).vectorizer_.encode({AWKWARD!a}).ids.tolist()]))
"""
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.run(
        [sys.executable, "-c", script, saved], env=environment, capture_output=True, check=True
    )
    scores, ids = json.loads(printed.stdout)
    assert scores == pytest.approx([float(model.network_(np.array([[1, 2, 3]]))[0, 0])] * 2, abs=1e-6)
    assert ids == model.vectorizer_.encode(AWKWARD).ids.tolist()
    assert ids.count(1) == 1


def test_saving_replaces_a_model_only_when_told_and_nothing_else_ever(model, saved, tmp_path):
    (saved / "notes.txt").write_text("mine")
    with pytest.raises(StorageError, match="already holds a model"):
        model.save(saved)
    model.save(saved, overwrite=True)
    assert (saved / "notes.txt").read_text() == "mine"
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(StorageError, match="not written by lstm_lab"):
        model.save(tmp_path, overwrite=True)
    assert (tmp_path / "model.json").read_text() == "{}"


@pytest.mark.parametrize("renames_before_the_crash", range(4))
def test_a_crash_while_replacing_leaves_a_whole_model(model, saved, monkeypatch, renames_before_the_crash):
    budget, replace = iter(range(renames_before_the_crash)), Path.replace

    def failing(path, target):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    other = TextClassifier.load(saved)
    other.model_.network.weights["embedding"] *= 2
    other.model_.record["best_epoch"] = 2
    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(KeyboardInterrupt):
        other.save(saved, overwrite=True)
    loaded = TextClassifier.load(saved)
    expected = {1: model, 2: other}[loaded.best_epoch_]
    assert np.array_equal(loaded.weights_["embedding"], expected.weights_["embedding"])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.npz", lambda content: content[:-9], "missing or damaged"),
        ("model.json", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content.replace(b"plot", b"plod"), "damaged"),
        ("model.json", lambda content: content.replace(b'format": 3', b'format": 99'), "format 99, newer"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(saved, name, change, message):
    (saved / name).write_bytes(change((saved / name).read_bytes()))
    with pytest.raises(StorageError, match=message):
        TextClassifier.load(saved)
    shutil.rmtree(saved)
    with pytest.raises(StorageError, match="not a saved model"):
        TextClassifier.load(saved)


def test_one_kind_of_model_replaces_the_other(model, saved, reviews):
    baseline = BaselineClassifier().fit(*reviews(90, (3, -1, 7)))
    baseline.save(saved, overwrite=True)
    assert sorted(path.name for path in saved.iterdir()) == ["model.json", "weights.npz"]
    loaded = load_model(saved)
    assert np.array_equal(loaded.predict_proba(AWKWARD), baseline.predict_proba(AWKWARD))
    assert loaded.predict(["a dreadful plot"]).tolist() == [-1]
    with pytest.raises(StorageError, match="holds a baseline"):
        TextClassifier.load(saved)
    model.save(saved, overwrite=True)
    assert isinstance(load_model(saved), TextClassifier)


def test_a_users_network_is_saved_unless_it_holds_code(reviews, tmp_path):
    def fitted(pooling):
        def build(vocab_size, n_classes):
            embedding = keras.layers.Embedding(vocab_size, 4, mask_zero=True)
            return keras.Sequential([embedding, pooling, keras.layers.Dense(1, "sigmoid")])

        return TextClassifier(**SMALL, build=build).fit(*reviews(30))

    keras = load_keras()
    model = fitted(keras.layers.GlobalAveragePooling1D())
    model.save(tmp_path / "plain")
    loaded = TextClassifier.load(tmp_path / "plain")
    assert np.allclose(loaded.predict_proba(["a plot"]), model.predict_proba(["a plot"]))
    with pytest.raises(SettingError, match="Set build= again"):
        loaded.fit(*reviews(30))
    with pytest.raises(StorageError, match="lambda"):
        fitted(keras.layers.Lambda(lambda x, mask=None: x[:, 0], output_shape=(4,))).save(tmp_path / "code")
    assert not (tmp_path / "code").exists()


def test_a_layer_that_could_not_be_opened_again_is_refused_and_a_registered_one_opens(reviews, tmp_path):
    keras = load_keras()

    class Doubling(keras.layers.Layer):
        def call(self, x):
            return 2 * x

    def build(vocab_size, n_classes):
        steps = [keras.layers.Embedding(vocab_size, 4, mask_zero=True), keras.layers.GlobalAveragePooling1D()]
        return keras.Sequential([*steps, Doubling(), keras.layers.Dense(1, "sigmoid")])

    model = TextClassifier(epochs=1, verbose=False, build=build).fit(*reviews(30))
    with pytest.raises(StorageError, match="register_keras_serializable"):
        model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()
    keras.saving.register_keras_serializable("test_folder")(Doubling)
    model.save(tmp_path / "model")
    assert np.allclose(load_model(tmp_path / "model").predict_proba(AWKWARD), model.predict_proba(AWKWARD))
    del keras.saving.get_custom_objects()["test_folder>Doubling"]
    with pytest.raises(StorageError, match="first import them"):
        load_model(tmp_path / "model")


RACE = """
import multiprocessing, sys
from pathlib import Path
from lstm_lab.errors import StorageError
from lstm_lab.estimators.predictor import Predictor

def write(source, overwrite, start, done):
    model = Predictor.load(source)
    for attempt in range(30):
        start.wait()
        try:
            model.save(f"{overwrite}{attempt}", overwrite=overwrite)
            done.put((attempt, source))
            Predictor.load(f"{overwrite}{attempt}")
        except StorageError:
            assert not overwrite

context, sources = multiprocessing.get_context("fork"), sys.argv[1:]
for overwrite in (True, False):
    start, done = context.Barrier(2, timeout=60), context.SimpleQueue()
    writers = [context.Process(target=write, args=(source, overwrite, start, done)) for source in sources]
    [each.start() for each in writers], [each.join() for each in writers]
    assert [each.exitcode for each in writers] == [0, 0]
    succeeded = [done.get() for _ in range(60 if overwrite else 30)]
    assert done.empty()
    for attempt in range(30):
        winner = sources[len(Predictor.load(f"{overwrite}{attempt}").classes_) - 2]
        assert (attempt, winner) in succeeded
        assert len(list(Path(f"{overwrite}{attempt}").iterdir())) == 2
"""
FORKS = """
import multiprocessing, sys
import lstm_lab as lab

def answer(text):
    return model.predict_proba([text] * 300)[0].tolist()

for folder, warm in zip(sys.argv[1::2], sys.argv[2::2]):
    model = lab.load_model(folder)
    if warm == "warm":
        answer("a plot")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        answers = pool.map_async(answer, ["superb", "dreadful"]).get(120)
    assert warm == "cold" or answers == [answer("superb"), answer("dreadful")]
    assert not {"keras", "tensorflow"} & sys.modules.keys()
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks")


@needs_fork
def test_of_two_writers_at_once_one_that_succeeded_leaves_its_whole_model(saved, reviews, tmp_path):
    BaselineClassifier().fit(*reviews(90, "abc")).save(tmp_path / "other")
    subprocess.run([sys.executable, "-c", RACE, saved, "other"], cwd=tmp_path, check=True)


@needs_fork
def test_forked_workers_answer_with_a_model_that_their_parent_opened(saved):
    own = Path(__file__).with_name("format_2") / "own"
    subprocess.run([sys.executable, "-c", FORKS, saved, "warm", own, "cold"], check=True)


def test_many_classes_make_a_small_model_that_is_as_accurate(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.arange(4000) % 77
    texts = [" ".join(f"w{n}" for n in [label, *rng.integers(2100, size=8)]) for label in labels]
    settings = {"tokens": "word", "batch_size": 512, "vectors": "random", "adversarial": 0, "units": 4}
    model = TextClassifier(**SMALL | settings).fit(texts[:3500], labels[:3500])
    model.save(tmp_path / "model")
    assert sum(path.stat().st_size for path in (tmp_path / "model").iterdir()) < 3_000_000
    monkeypatch.setattr("lstm_lab.model.linear_table.LinearTable.in_bytes", lambda table: table)
    exact = TextClassifier(**SMALL | settings).fit(texts[:3500], labels[:3500])
    assert model.score(texts[3500:], labels[3500:]) >= exact.score(texts[3500:], labels[3500:]) - 0.004 > 0.5
