import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lstm_lab import BaselineClassifier, TextClassifier, load_model
from lstm_lab.errors import SettingError, StorageError
from lstm_lab.models import folder as model_folder
from lstm_lab.runtime import load_keras
from lstm_lab.training.schedule import TECHNIQUES_OFF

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


def test_it_holds_json_and_a_keras_archive_only(saved):
    assert sorted(path.name for path in saved.iterdir()) == ["model.json", "network.keras"]
    with zipfile.ZipFile(saved / "network.keras") as archive:
        assert sorted(archive.namelist()) == ["config.json", "metadata.json", "model.weights.h5"]


def test_a_new_process_opens_it_with_keras_alone_and_in_any_locale(model, saved):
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
    other.network_.set_weights([weights * 2 for weights in other.network_.get_weights()])
    other.best_epoch_ = 2
    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(KeyboardInterrupt):
        other.save(saved, overwrite=True)
    loaded = TextClassifier.load(saved)
    expected = {1: model, 2: other}[loaded.best_epoch_]
    assert np.array_equal(loaded.network_.get_weights()[0], expected.network_.get_weights()[0])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("network.keras", lambda content: content[:-9], "missing or damaged"),
        ("model.json", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content.replace(b"plot", b"plod"), "damaged"),
        ("model.json", lambda content: content.replace(b'format": 2', b'format": 99'), "format 99, newer"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(saved, name, change, message):
    (saved / name).write_bytes(change((saved / name).read_bytes()))
    with pytest.raises(StorageError, match=message):
        TextClassifier.load(saved)
    shutil.rmtree(saved)
    with pytest.raises(StorageError, match="not a saved model"):
        TextClassifier.load(saved)


@pytest.mark.parametrize("version", range(1, model_folder.FORMAT + 1))
@pytest.mark.parametrize("kind", model_folder.WEIGHTS)
def test_a_model_of_each_format_still_opens(version, kind):
    folder = Path(__file__).parent / f"format_{version}"
    expected = json.loads((folder / "expected.json").read_bytes())
    loaded = load_model(folder / kind)
    assert np.allclose(loaded.predict_proba(expected["texts"]), expected[kind], atol=1e-5)
    assert loaded.source_["columns"]["text"] == ["message"]


def test_a_format_1_network_keeps_the_settings_that_it_was_trained_with():
    settings = TextClassifier.load(Path(__file__).parent / "format_1" / "network").get_params()
    assert settings.items() >= TECHNIQUES_OFF.items()
    assert (settings["tokens"], settings["keep"]) == ("word", "end")


def test_one_kind_of_model_replaces_the_other(model, saved, reviews):
    baseline = BaselineClassifier().fit(*reviews(90, (3, -1, 7)))
    baseline.save(saved, overwrite=True)
    assert sorted(path.name for path in saved.iterdir()) == ["baseline.npz", "model.json"]
    loaded = load_model(saved)
    assert np.array_equal(loaded.predict_proba(AWKWARD), baseline.predict_proba(AWKWARD))
    assert loaded.predict(["a dreadful plot"]).tolist() == [-1]
    with pytest.raises(StorageError, match="holds a baseline"):
        TextClassifier.load(saved)
    model.save(saved, overwrite=True)
    assert sorted(path.name for path in saved.iterdir()) == ["model.json", "network.keras"]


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
