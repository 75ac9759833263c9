"""Handing over to a person, finding wrong labels, and learning from every row."""

import json

import numpy as np
import pandas as pd
import pytest

import lstm_lab as lab
from lstm_lab.cli import main
from lstm_lab.errors import DataError, SettingError, StorageError
from lstm_lab.evaluation.handover import find_handover


@pytest.fixture
def rows(reviews, tmp_path, monkeypatch):
    """Every 25th label is wrong."""
    monkeypatch.chdir(tmp_path)
    texts, labels = reviews(1000, "abcd")
    labels = ["abcd"[(row + 1) % 4] if row % 25 == 0 else label for row, label in enumerate(labels)]
    frame = pd.DataFrame({"id": [f"=T{row}" for row in range(1000)], "body": texts, "team": labels})
    frame.to_csv("tickets.csv", index=False)
    return frame


def test_a_threshold_seldom_falls_short_and_wastes_little():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        confidence = rng.uniform(0.6, 1, 2000)
        found.append(find_handover(confidence, rng.random(2000) < confidence, 0.9).threshold)
    accuracy = (np.array(found) + 1) / 2
    assert (accuracy < 0.9).mean() < 0.1 and np.median(accuracy) < 0.925
    assert find_handover(np.full(10, 0.99), np.ones(10, bool), 0.97).threshold > 1


def test_predict_marks_the_rows_that_need_a_person(rows, capsys):
    assert (
        main(["train", "tickets.csv", "--out", "model", "--model", "baseline", "--target-accuracy", "0.8"])
        == 0
    )
    assert "without a person" in capsys.readouterr().out
    with open("model-report.html", encoding="utf-8") as report:  # noqa: PTH123
        assert "without a person" in report.read()
    found = lab.predict("model", ["a superb superb film", "the plot", "xyzzy ?", ""], top=2)
    assert found["needs_person"].tolist() == [False, True, True, True]
    assert list(found)[4:] == ["top_1", "top_1_probability", "top_2", "top_2_probability"]
    assert found["top_1"].equals(found["prediction"]) and found["top_1_probability"].equals(
        found["confidence"]
    )
    marked, kept = lab.predict("model", rows), lab.evaluate("model", rows).kept
    assert kept["accuracy"] == marked[~marked["needs_person"]].eval("team == prediction").mean()
    with pytest.raises(SettingError, match=r"such as 0\.97"):
        lab.train(rows, target_accuracy=97)


def test_a_network_does_not_know_a_text_by_its_punctuation(reviews):
    texts, labels = reviews(60)
    model = lab.TextClassifier(epochs=1, units=4, verbose=False).fit([f"{text}?" for text in texts], labels)
    assert model.knows(["the xyzzy", "xyzzy ?", ""]).tolist() == [True, False, False]


def test_top_3_accuracy_counts_the_three_likeliest():
    rng = np.random.default_rng(0)
    labels = rng.integers(12, size=900)
    frame = pd.DataFrame(
        {"text": [f"w{each + rng.integers(5)}x n{rng.integers(99)}" for each in labels], "label": labels}
    )
    model = lab.BaselineClassifier().fit(frame.text[:600], frame.label[:600])
    found, scores = (
        lab.predict(model, frame[600:], text="text", top=3),
        lab.evaluate(model, frame[600:], text="text"),
    )
    expected = found.eval("label == top_1 | label == top_2 | label == top_3").mean()
    assert scores.accuracy < scores.top_accuracy == expected and "Top-3" in repr(scores)


def test_audit_puts_wrong_labels_first_under_their_line_numbers(rows):
    assert (
        main(["audit", "tickets.csv", "--out", "doubtful.csv", "-p", "units", "4", "-p", "epochs", "2"]) == 0
    )
    found = pd.read_csv("doubtful.csv")
    assert sorted(found["line"]) == list(range(2, 1002))
    assert sorted(found["line"][:40]) == list(range(2, 1002, 25))
    assert found["id"].tolist() == [f"'=T{line - 2}" for line in found["line"]]
    assert found["suggested_label"][:40].tolist() == ["abcd"[(line - 2) % 4] for line in found["line"][:40]]
    with pytest.raises(StorageError, match="--overwrite"):
        lab.audit("tickets.csv", "doubtful.csv")
    with pytest.raises(SettingError, match="is the input"):
        lab.audit("tickets.csv", "tickets.csv", overwrite=True)


def test_evaluate_writes_every_error_or_just_the_header(rows, reviews):
    model = lab.BaselineClassifier().fit(*reviews(400, "abcd", seed=1))
    pd.concat([rows, rows[:1]]).to_csv("twice.csv", index=False)
    lab.evaluate(model, "twice.csv", errors="wrong.jsonl")
    assert sorted(pd.read_json("wrong.jsonl", lines=True)["line"]) == list(range(2, 1003, 25))
    lab.evaluate(model, rows[1:20], errors="none.csv")
    assert pd.read_csv("none.csv").empty


def test_several_files_and_no_test_split(rows, capsys):
    rows[rows["team"] == "a"].to_csv("first.csv", index=False)
    others = rows[rows["team"] != "a"].assign(team=rows["team"].str.upper())
    pd.concat([others, rows[4:5].assign(body="superb", team="A")]).iloc[:, ::-1].to_json(
        "second.json", orient="records"
    )
    assert (
        main(
            [
                "train",
                "first.csv",
                "second.json",
                "--test",
                "0",
                "--out",
                "model",
                "-p",
                "units",
                "4",
                "--json",
            ]
        )
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["splits"]["test"] == 0 and sum(found["splits"].values()) == 1001
    assert "Nothing was measured on a test split" in " ".join(found["conclusions"])
    assert "test_accuracy" not in found["models"]["Blend"]
    assert lab.load_model("model").classes_.tolist() == ["B", "C", "D", "a"]
    with pytest.raises(DataError, match="only one class"):
        lab.load(["first.csv", "first.csv"], label="team")
