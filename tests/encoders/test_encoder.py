"""Networks over a pretrained encoder, and their students."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import lstm_lab as lab
from lstm_lab.encoders import readers
from lstm_lab.encoders.fetching import open_encoder
from lstm_lab.encoders.pretrained import Encoder
from lstm_lab.errors import DataError, DownloadFailed, SettingError, StorageError
from lstm_lab.training import loop

QUIET = {"epochs": 3, "units": 8, "verbose": False, "learning_rate": 0.03}
ODD = [
    "",
    " ",
    "<br> Superb FILMS http://a.b",
    "the plot " * 30 + "dreadful",
    "猫 [SEP] a",
    "a " * 14,
    "a " * 900,
]


@pytest.fixture(scope="module")
def folder(tiny_encoder):
    return tiny_encoder()


@pytest.fixture(scope="module")
def blend(folder, reviews):
    return lab.TextClassifier.preset("pretrained", encoder=folder, **QUIET).fit(*reviews(300, "abc"))


@pytest.mark.parametrize("in_memory", [2**28, 100])
def test_a_long_text_gets_the_states_of_its_pieces(folder, in_memory, monkeypatch):
    monkeypatch.setattr("lstm_lab.encoders.states._IN_MEMORY", in_memory)
    words = np.random.default_rng(0).choice(["the", "plot", "cast", "superb"], 40)
    reader = readers.StateReader(encoder := open_encoder(str(folder)), max_length=None)
    session, expected = onnxruntime.InferenceSession(str(folder / "model.onnx")), []
    for piece in np.split(words, [14, 28]):
        ids = np.array([[2, *map(encoder.tokens.index, piece), 3]])
        expected.append(session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1})[0][0, 1:-1])
    rows = reader.encode(["a film", " ".join(words), ""]).take(np.array([1]))
    np.testing.assert_allclose(rows.vectors(), np.concatenate(expected), atol=4e-3)
    assert [reader.vocabulary[number] for number in rows.tokens] == list(words)
    dropped = np.arange(40) % 13 < 10
    np.testing.assert_array_equal(rows.without(dropped).vectors(), rows.vectors()[~dropped])


def test_both_engines_learn_the_same_from_states(folder, reviews):
    ours, stock = (
        lab.TextClassifier(encoder=folder, engine=engine, input_dropout=0, **QUIET).fit(*reviews(200))
        for engine in ("auto", "keras")
    )
    assert (ours.engine_, stock.engine_, ours.shortcut_share_) == ("cpu-engine", "keras-cpu", 0)
    assert ours.score(*reviews(50, seed=1)) > 0.9
    np.testing.assert_allclose(ours.predict_proba(ODD), stock.predict_proba(ODD), atol=2e-3)


def test_the_blend_explains_traces_and_ignores_its_batch(blend, reviews):
    assert blend.score(*reviews(60, "abc", seed=1)) > 0.95
    assert 0 < blend.shortcut_share_ < 1
    assert blend.explain("the plot was dreadful").words.nlargest(1, "effect")["word"].item() == "dreadful"
    assert blend.trace("Superb films").tokens == ["superb", "film", "##s"]
    assert len(lab.gradient_reach(blend, ["the plot was dreadful"])) == 4
    alone = np.vstack([blend.predict_proba([text]) for text in ODD])
    np.testing.assert_allclose(blend.predict_proba(ODD), alone, atol=1e-4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(blend)).predict_proba(ODD[:1]), alone[:1])


@pytest.mark.parametrize(("opset", "preset"), [(13, True), (18, False)])
def test_the_export_is_one_graph(tiny_encoder, reviews, awkward, tmp_path, onnx_answers, opset, preset):
    model = lab.TextClassifier(encoder=tiny_encoder(1, opset), ngram_shortcut=preset, **QUIET).fit(
        *reviews(80)
    )
    model.export(tmp_path / "out", format="onnx")
    for texts in (ODD + awkward(40), [""], ["a film"]):
        np.testing.assert_allclose(
            onnx_answers(tmp_path / "out")(texts), model.predict_proba(texts), atol=1e-4
        )
    with pytest.raises(SettingError, match="onnx"):
        model.export(tmp_path / "other")


def test_a_saved_model_needs_nothing_else_and_takes_no_other_encoder(tiny_encoder, blend, reviews, tmp_path):
    model = lab.TextClassifier(encoder=(own := tiny_encoder(2)), **QUIET).fit(*reviews(80))
    model.save(tmp_path / "model")
    shutil.rmtree(own)
    np.testing.assert_array_equal(
        lab.load_model(tmp_path / "model").predict_proba(ODD), model.predict_proba(ODD)
    )
    blend.save(tmp_path / "model", overwrite=True)
    (copy,) = (tmp_path / "model").glob("encoder-*")
    script = "import sys, lstm_lab as lab; print(lab.load_model(sys.argv[1]).predict(['dreadful'])[0], "
    command = [sys.executable, "-c", script + "'keras' in sys.modules)", tmp_path / "model"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "b False\n"
    np.testing.assert_array_equal(
        lab.load_model(tmp_path / "model").predict_proba(ODD), blend.predict_proba(ODD)
    )
    shutil.copy(tiny_encoder(3) / "model.onnx", copy)
    with pytest.raises(StorageError, match="not the one"):
        lab.load_model(tmp_path / "model")


def test_a_comparison_encodes_once_and_goes_by_the_encoders_content(
    tiny_encoder, reviews, tmp_path, monkeypatch
):
    corpus = lab.load(pd.DataFrame(dict(zip(["text", "label"], reviews(150), strict=True))))
    own, run, pieces = tiny_encoder(4), Encoder.run, []
    assert open_encoder(str(own)).window == 14 and open_encoder(str(own)).width == 12
    monkeypatch.setattr(Encoder, "run", lambda self, rows: pieces.append(len(rows)) or run(self, rows))
    models = {"LSTM": lab.TextClassifier(encoder=own, **QUIET), "Linear": lab.EncoderBaseline(own)}
    runs = lab.compare(corpus, models, seeds=2, store=tmp_path)
    assert not runs.failures and sum(pieces) == sum(map(len, corpus.splits.values()))
    again = lab.compare(corpus, models, store=tmp_path)["LSTM"]
    assert again.reused
    np.testing.assert_array_equal(again.model.predict_proba(ODD), runs["LSTM"].model.predict_proba(ODD))
    shutil.copy(tiny_encoder(5) / "model.onnx", own)
    assert not any(each.reused for each in lab.compare(corpus, models, store=tmp_path))
    with pytest.raises(StorageError, match="not the one"):
        lab.load_run(again.folder).model  # noqa: B018


@pytest.mark.parametrize("unlabelled", [0, 300])
def test_a_student_resumes_and_needs_no_encoder(tiny_encoder, reviews, tmp_path, monkeypatch, unlabelled):
    model = lab.TextClassifier.preset("distilled", encoder=(own := tiny_encoder(6)), **QUIET | {"epochs": 2})
    given, epochs, train = {"unlabelled": reviews(unlabelled, seed=2)[0]}, [], loop.train_epoch

    def interrupted(*arguments):
        epochs.append(arguments[2])
        if len(epochs) in (4, 7):
            raise KeyboardInterrupt
        return train(*arguments)

    monkeypatch.setattr(loop, "train_epoch", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            model.fit(*reviews(120), checkpoint_dir=tmp_path / "work", **given)
    model.fit(*reviews(120), checkpoint_dir=tmp_path / "work", **given).save(tmp_path / "model")
    assert epochs == [1, 2, 1, 2, 2, 1, 2, 2]  # the partner, the teacher, and the student
    shutil.rmtree(own)
    assert {path.name for path in (tmp_path / "model").iterdir()} == {"model.json", "weights.npz"}
    assert lab.load_model(tmp_path / "model").score(*reviews(50, seed=1)) > 0.9


def test_train_shows_the_linear_model_and_otherwise_names_the_preset(folder, reviews, tmp_path):
    rows = pd.DataFrame(dict(zip(["text", "label"], reviews(200), strict=True)))
    trained = lab.train(rows, tmp_path / "model", preset="pretrained", encoder=str(folder), **QUIET)
    assert list(trained.table().index) == ["Blend", "LSTM alone", "Encoder, linear", "Baseline"]
    assert "--preset pretrained" not in repr(trained)
    assert json.loads((tmp_path / "model" / "model.json").read_text())["encoder"]["sha256"]
    assert "--preset pretrained" in repr(lab.train(rows, **QUIET))


def test_what_cannot_work_gets_one_line(folder, reviews, tmp_path, monkeypatch):
    def fit(encoder, texts=None, **settings):
        lab.TextClassifier(encoder=encoder, **settings).fit(texts or reviews(20)[0], reviews(20)[1])

    with pytest.raises(DataError, match="multilingual"):
        fit(folder, [f"很好吃 味道 不错{'。' * (row % 2)}" for row in range(20)])
    with pytest.raises(SettingError, match="leave out adversarial"):
        fit(folder, adversarial=0.1)
    with pytest.raises(SettingError, match="no folder"):
        fit(tmp_path / "absent")
    with pytest.raises(SettingError, match="no ONNX weights"):
        fit(tmp_path)
    shutil.copy(folder / "tokenizer.json", tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"version https://git-lfs")
    with pytest.raises(SettingError, match=r"^[^\n]*no usable encoder[^\n]*$"):
        fit(tmp_path)

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(DownloadFailed, match="pass their folder"):
        fit("someone/some-model")


@pytest.mark.skipif(not os.environ.get("LSTM_LAB_DOWNLOADS"), reason="downloads the real encoder")
def test_the_real_encoder_exports(tmp_path, onnx_answers):
    """What it gains is checked on notebook 08's results."""
    corpus = lab.load("movie-snippets").subset(100, 6, 2)
    model = lab.TextClassifier.preset("pretrained", epochs=1).fit(corpus.train["text"], corpus.train["label"])
    model.export(tmp_path / "out", format="onnx")
    texts = [*ODD, *corpus.validation["text"][:5]]
    np.testing.assert_allclose(onnx_answers(tmp_path / "out")(texts), model.predict_proba(texts), atol=1e-4)
