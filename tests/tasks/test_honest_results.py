"""What train and evaluate say must be so, and must lead back to the user's rows."""

import re

import numpy as np
import pandas as pd
import pytest

import lstm_lab as lab
from lstm_lab.errors import DataError, LabError

SMALL = {"units": 8, "embedding_dim": 8, "epochs": 2}


def frame(texts, labels):
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def noisy(reviews):
    texts, labels = reviews(400)
    labels[::8] = labels[1::8]
    return frame(texts, labels).assign(ticket=[f"T{row}" for row in range(400)])


def test_a_blend_is_called_one_and_its_network_is_scored_alone(noisy, tmp_path):
    trained = lab.train(noisy, tmp_path / "model", **SMALL)
    assert list(trained.table().index) == ["Blend", "LSTM alone", "Baseline"]
    page = (tmp_path / "model-report.html").read_text(encoding="utf-8")
    for told in (repr(trained), page, repr(lab.evaluate(tmp_path / "model", noisy))):
        assert "is a blend" in told
        assert "LSTM beats" not in told
    alone = lab.train(noisy, ngram_shortcut=False, **SMALL)
    assert alone.name == "LSTM"
    assert trained.test["LSTM alone"].accuracy == alone.scores.accuracy


@pytest.mark.parametrize("model", [lab.BaselineClassifier(), lab.TextClassifier(units=8, embedding_dim=8)])
def test_probabilities_match_frequencies_unless_classes_are_weighted(model):
    def sample(seed):
        rng = np.random.default_rng(seed)
        rare = rng.random(3000) < 0.05
        cues = np.where(rng.random(3000) < np.where(rare, 0.7, 0.1), "odd", "even")
        return [
            f"{cue} w{a} w{b}" for cue, (a, b) in zip(cues, rng.integers(99, size=(3000, 2)), strict=True)
        ], rare

    (texts, labels), (fresh, _) = sample(0), sample(1)
    probabilities = model.fit(texts, labels).predict_proba(fresh)
    assert probabilities[:, 1].mean() == pytest.approx(labels.mean(), abs=0.008)
    assert (model.predict(fresh) == model.classes_[probabilities.argmax(axis=1)]).all()
    weighted = model.set_params(class_weight="balanced").fit(texts, labels)
    assert weighted.predict_proba(fresh)[:, 1].mean() > 1.5 * labels.mean()
    assert weighted.predict(fresh).mean() > 0.05


def test_errors_give_the_files_line_and_columns(noisy, tmp_path):
    rows = noisy.assign(label=noisy["label"].mask(noisy.index % 7 == 3, ""))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    trained = lab.train(tmp_path / "rows.csv", model="baseline")
    for errors in (trained.scores.errors(), lab.evaluate(trained.model, tmp_path / "rows.csv").errors()):
        assert errors.index.name == "line"
        assert len(errors) > 2
        columns = ["text", "label", "ticket"]
        assert errors[columns].to_numpy().tolist() == rows.iloc[errors.index - 2][columns].to_numpy().tolist()


def test_of_many_classes_the_weakest_and_the_most_confused_are_shown(tmp_path):
    names = [f"class{number:02}" for number in range(40)]
    cues = dict(zip(names, [*names[:-1], names[-2]], strict=True))  # the last two cannot be told apart
    rows = frame(
        *zip(
            *(
                (f"{cues[each]} w{row} x{at}", each)
                for row in range(20)
                for at, each in enumerate(names[::-1])
            ),
            strict=True,
        )
    )
    rows["text"] = [re.sub(r"x\d+", f"x{row}", text) for row, text in enumerate(rows["text"])]
    trained = lab.train(rows, tmp_path / "model", model="baseline")
    assert set(trained.scores.most_confused(1).iloc[0][["label", "prediction"]]) == set(names[-2:])
    assert all(name in repr(trained.scores) for name in names[-2:])
    assert names[-1] in (tmp_path / "model-report.html").read_text(encoding="utf-8")
    charted = lab.plot.confusion(trained.runs).axes[0].get_yticklabels()
    assert {label.get_text() for label in charted[:2]} == set(names[-2:])


def test_evaluate_counts_every_row_that_was_trained_on(capsys, tmp_path):
    rows = frame([f"{'ab'[row % 2]} w{row // 80} v{row % 80}" for row in range(6000)], ["a", "b"] * 3000)
    lab.BaselineClassifier(calibrate=False).fit(rows["text"], rows["label"]).save(tmp_path / "model")
    for seed in range(5):
        mixed = pd.concat([rows.sample(3, random_state=seed), frame(["a new", "b new"], ["a", "b"])])
        assert lab.evaluate(tmp_path / "model", mixed).trained_rows == 3
        assert "3 of these 5 rows" in capsys.readouterr().err


def test_links_train_by_their_characters_and_are_named_by_default():
    links = frame([f"https://{'ab'[row % 2] * 4}.example/{row}" for row in range(60)], ["a", "b"] * 30)
    assert lab.train(links, strip_urls=False, tokens="char", **SMALL).scores.accuracy > 0.8
    with pytest.raises(LabError, match=r"links.*strip_urls"):
        lab.train(links, **SMALL)


def test_conflicting_labels_and_one_repeated_text_are_named(noisy, capsys):
    disputed = pd.concat([noisy, noisy[1:3].assign(label=["good", "bad"])])
    lab.train(disputed, model="baseline")
    assert "texts with conflicting labels" in capsys.readouterr().err
    with pytest.raises(DataError, match="only 1 different text"):
        lab.train(frame(["all the same"] * 40, ["a", "b"] * 20), model="baseline")
