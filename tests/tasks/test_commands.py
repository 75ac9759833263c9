import json
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import lstm_lab as lab
from lstm_lab.cli import main

LABELS = ("<script>alert(1)</script>", "$x_1$", "猫")
SMALL = ["-p", "units", "8", "-p", "embedding_dim", "8"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, reviews):
    """A file with two columns that could be the text, and a network and a baseline trained on it."""
    folder = tmp_path_factory.mktemp("home")
    texts, labels = reviews(300, LABELS)
    texts = [f"{text} <img src=x>" for text in texts]
    labels[::10] = labels[1::10]
    rows = pd.DataFrame({"note": texts[::-1], 'it\'s "said"': texts, "team": labels})
    rows.to_csv(folder / "rows.csv", index=False)
    columns = {"text": rows.columns[1], "label": "team"}
    lab.train(folder / "rows.csv", folder / "baseline", model="baseline", **columns)
    arguments = ["--text", "2", "--label", "team", "--out", str(folder / "network"), *SMALL]
    assert main(["train", str(folder / "rows.csv"), *arguments]) == 0
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def printed(capsys, *arguments):
    capsys.readouterr()
    assert main(list(arguments)) == 0
    return capsys.readouterr()


def test_inspect_counts_rows_and_classes(capsys):
    found = json.loads(printed(capsys, "inspect", "rows.csv", "--text", "2", "--label", "3", "--json").out)
    assert found["rows"] == 300
    assert found["classes"] == pd.read_csv("rows.csv")["team"].value_counts().to_dict()


@pytest.mark.parametrize("model", ["network", "baseline"])
def test_a_saved_model_finds_its_columns_and_knows_its_rows(model, capsys, tmp_path):
    out, err = printed(capsys, "evaluate", model, "rows.csv", "--json")
    scores = json.loads(out)
    assert (scores["rows"], scores["includes_trained_rows"]) == (300, True)
    assert min(scores["accuracy"], scores["macro_f1"]) > 0.8
    assert "trained on" in err

    for _ in range(2):  # earlier predictions may be replaced
        assert printed(capsys, "predict", model, "rows.csv", "--out", str(tmp_path / "out.csv")).out == ""
    rows, answers = pd.read_csv("rows.csv"), pd.read_csv(tmp_path / "out.csv")
    added = ["prediction", "confidence", *(f"probability_{label}" for label in sorted(LABELS))]
    assert list(answers) == [*rows, *added]
    assert answers[list(rows)].equals(rows)
    assert (answers["prediction"] == rows["team"]).mean() == scores["accuracy"]
    backwards = lab.predict(model, rows[::-1])  # the index is kept, so answers can be assigned back
    assert np.allclose(backwards["confidence"].sort_index(), answers["confidence"])
    answers.assign(prediction="corrected").to_csv(tmp_path / "out.csv", index=False)
    assert main(["predict", model, "rows.csv", "--out", str(tmp_path / "out.csv")]) == 1
    assert "corrected" in (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert not any(text in Path(model, "model.json").read_text() for text in rows["note"])


def test_an_unseen_label_is_named_and_counted_as_an_error(capsys):
    rows = pd.DataFrame({"text": ["very dreadful", "very superb"], "label": ["$X_1$ ", "new"]})
    scores = lab.evaluate("baseline", rows)
    assert (scores.accuracy, scores.unseen, scores.includes_trained_rows) == (0.5, ["new"], False)
    assert "'new'" in capsys.readouterr().err


def test_the_report_stands_alone_and_keeps_text_as_text():
    page = Path("network-report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<img src=x" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "Labelled <b>" in page
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert len(pictures) == page.count("<img") == 5
    words = {word for each in pictures for word in ElementTree.fromstring(b64decode(each)).itertext()}
    assert {"$x_1$", "猫"} <= words


def test_the_test_rows_choose_nothing_and_a_winning_baseline_is_named(reviews):
    def frame(seed, labels=("a", "b")):
        return pd.DataFrame(dict(zip(("text", "label"), reviews(100, labels, seed), strict=True)))

    # The network cannot learn at this rate, and the test labels are swapped, so there it is ahead.
    settings = {"units": 2, "epochs": 1, "learning_rate": 1e-9, "ngram_shortcut": False}
    trained = lab.train(frame(0), validation=frame(1), test=frame(2, ("b", "a")), **settings)
    assert trained.test["LSTM"].accuracy > trained.test["Baseline"].accuracy
    assert trained.verdict.winner == "Baseline"
    assert "The baseline wins" in repr(trained)
    assert "Majority class" in repr(trained)


def test_train_takes_a_preset_unlabelled_texts_and_a_vector_file(capsys, tmp_path):
    (tmp_path / "more.txt").write_text("a novel plot with a cast\nthe weary cast of a film\n")
    (tmp_path / "vectors.txt").write_text("superb 1 0\nmarvellous 1 0.1\n")
    options = ["--text", "2", "--label", "3", "--preset", "thorough", "-p", "epochs", "1"]
    options += ["--unlabelled", str(tmp_path / "more.txt")]
    options += ["-p", "vectors", str(tmp_path / "vectors.txt"), "--out", str(tmp_path / "model")]
    printed(capsys, "train", "rows.csv", *options)
    model = lab.load_model(tmp_path / "model")
    assert {"novel", "weary", "marvellous"} <= set(model.vectorizer_.vocabulary)
    assert (model.shortcut_share_, model.fitted_settings_["embedding_dim"]) == (0, 2)


def test_many_classes_are_reported_with_a_few_charted(tmp_path):
    rows = [(f"topic{label} number {row}", f"class {label}") for label in range(40) for row in range(10)]
    rows = pd.DataFrame([*rows, ("only once", "rare")], columns=["text", "label"])
    trained = lab.train(rows, tmp_path / "model", model="baseline")
    assert trained.scores.accuracy > 0.9
    assert len(lab.plot.confusion(trained.runs).axes[0].get_yticks()) == 11
    assert '">not evaluated' in trained.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train rows.csv --out network", "already holds a model"),
        ("train rows.csv --out new --report network-report.html", "already exists"),
        ("train rows.csv --out rows.csv/model", "Cannot write"),
        ("train rows.csv --out new --report rows.csv --overwrite", "ends in .html"),
        ("train rows.csv --out new -p epocs 1", "Did you mean 'epochs'"),
        ("train rows.csv --out new -p out x", "no parameter"),
        ("train rows.csv --out new --text 2 --label 3 -p epochs 0", "epochs must be"),
        ("train rows.csv --out new --text 2 --label 3 -p output sigmoid", "softmax"),
        ("train rows.csv --out new --text 2 --label 3 --validation 0", "no validation rows"),
        ("train rows.csv --out new --label missing", "no column 'missing'"),
        ("train rows.csv --out new --text 2 --label 3 --preset best", "The presets are"),
        ("train rows.csv --out new --text 2 --label 3 -p vectors none.txt", "Cannot read word vectors"),
        ("train rows.csv", "--out.* `lstm-lab train --help`"),
        ("evaluate nowhere rows.csv", "not a saved model: there is no such folder"),
        ("evaluate . rows.csv", "not a saved model: model.json"),
        ("predict baseline rows.csv --out rows.csv", "not as predict last wrote it"),
        ("export baseline --out new --format zip", "onnx"),
        ("predict network rows.csv --label team", "--label"),
        ("export network --out baseline --overwrite", "something other"),
    ],
)
def test_a_refusal_is_one_line_and_comes_before_training(arguments, message, capsys, home):
    before = sorted(home.rglob("*"))
    assert main(arguments.split()) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert "Training" not in err
    assert re.match(f"lstm-lab: .*{message}", err.splitlines()[-1])
    assert sorted(home.rglob("*")) == before


def test_only_training_a_network_imports_tensorflow(tmp_path):
    script = """
import sys
from lstm_lab.cli import main
model, columns = sys.argv[1], ["--text", "2", "--label", "3"]
assert not main(["predict", "baseline", "-"])
assert not main(["predict", "network", "rows.csv"])
assert not main(["evaluate", "network", "rows.csv"])
assert not main(["export", "network", "--format", "onnx", "--out", model + ".onnx"])
assert "sklearn" not in sys.modules
from lstm_lab import gradient_reach, load_model
load_model("network").explain("superb")
gradient_reach(load_model("network"), ["a superb plot"])
assert not main(["inspect", "rows.csv", *columns])
assert not main(["train", "rows.csv", *columns, "--model", "baseline", "--out", model, "--json"])
assert not main(["evaluate", model, "rows.csv"])
load_model(model).explain("superb")
assert not {"tensorflow", "keras"} & sys.modules.keys()
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    done = subprocess.run(command, input=b"a dreadful plot\nthe cast was superb\n", capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"a dreadful plot,$x_1$," in done.stdout


def test_a_setting_may_be_a_dict(capsys, tmp_path):
    arguments = ["--text", "2", "--label", "3", "--model", "baseline", "--out", str(tmp_path / "model")]
    weights = dict(zip(LABELS, [1, 2, 3], strict=True))
    printed(capsys, "train", "rows.csv", *arguments, "-p", "class_weight", repr(weights))
    assert lab.load_model(tmp_path / "model").class_weight == weights
