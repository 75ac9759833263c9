"""What the notebooks wrote under LSTM_LAB_OUTPUT at their quick size, as after `make test-notebooks`."""

import os
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread

from lstm_lab.data import kaggle
from tests.code_blocks import examples

OUTPUT = Path(os.environ.get("LSTM_LAB_OUTPUT", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("LSTM_LAB_OUTPUT"), reason="LSTM_LAB_OUTPUT is not set")

FIGURES = {
    "00_lstm_from_scratch": "lstm_cell unit memory_span",
    "01_data_prep": "class_balance lengths vocabulary_coverage padded_batch",
    "02_rnn_vs_lstm": "learning_curves learning_curves_simplernn learning_curves_lstm confusion roc "
    "roc_simplernn roc_lstm precision_recall precision_recall_simplernn precision_recall_lstm "
    "seed_curves accuracy_by_length gradient_reach reading word_map scores",
    "03_optimizer_grid": "heat_map accuracy_curves loss_curves best_curves scores",
    "04_categorical_vs_binary": "learning_curves confusion scores",
    "05_disaster_tweets": "learning_curves scores cross_validation",
    "06_best_lstm": "accuracy_against_time word_map reading",
}
# Test accuracy. Chance is 0.5 on reviews and 0.57 on tweets; 05 must pass on tweets and on snippets.
FLOORS = {
    "02_rnn_vs_lstm": {"LSTM": 0.72, "Convolution": 0.72, "TF-IDF": 0.82},
    "03_optimizer_grid": {
        "optimizer=adam, learning_rate=0.001": 0.65,
        "optimizer=rmsprop, learning_rate=0.001": 0.65,
        "TF-IDF": 0.82,
    },
    "04_categorical_vs_binary": {"softmax": 0.74, "sigmoid": 0.74, "TF-IDF": 0.84},
    "05_disaster_tweets": {"LSTM": 0.67, "Averaging": 0.67, "Improved": 0.73, "TF-IDF": 0.71},
    "06_best_lstm": {"4. Unlabelled texts": 0.8, "TF-IDF": 0.8},
}


def results(notebook, file="results.csv"):
    return pd.read_csv(OUTPUT / notebook / file, index_col="name")


@pytest.mark.parametrize("notebook", FIGURES)
def test_the_figures_are_written(notebook):
    for name in FIGURES[notebook].split():
        assert imread(OUTPUT / notebook / f"{name}.png").std() > 0


@pytest.mark.parametrize("notebook", FLOORS)
def test_every_run_finished_and_reaches_its_floor(notebook):
    rows = results(notebook)
    promised = ["seed", "dataset", "train_accuracy", "validation_accuracy", "test_accuracy", "seconds"]
    assert rows[promised].notna().all(axis=None)
    assert set(rows["status"]) == {"ok"}
    for name, floor in FLOORS[notebook].items():
        assert rows.loc[[name], "test_accuracy"].mean() >= floor, name


def test_the_lstm_that_is_set_to_keep_remembers_furthest_with_every_seed():
    rows = results("00_lstm_from_scratch")
    assert set(rows["engine"]) == {"cpu-engine"}
    far = rows.loc[rows["dataset"].str.contains("40"), "validation_accuracy"]
    assert far["LSTM, set to keep"].min() > far["SimpleRNN"].max() + 0.2
    assert far["LSTM, set to keep"].mean() > far["LSTM"].mean() + 0.2


@pytest.mark.parametrize(
    "page", sorted(Path(__file__).parents[2].glob("answers/0*.md")), ids=lambda p: p.stem
)
def test_the_answers_code_runs(page):
    """Here, so that the notebooks' stored runs are reused."""
    if page.stem.startswith("08") and not os.environ.get("LSTM_LAB_DOWNLOADS"):
        pytest.skip("downloads the real encoder")
    namespace = {"__name__": "__main__"}
    for code in examples(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)


def test_the_lstm_beats_the_simple_rnn():
    accuracy = results("02_rnn_vs_lstm")["validation_accuracy"]
    assert accuracy["LSTM"] > accuracy["SimpleRNN"] + 0.1


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_the_grid_has_the_published_rates_and_the_lowest_lags(optimizer):
    accuracy = results("03_optimizer_grid")["validation_accuracy"]
    high, _, low = (accuracy[f"optimizer={optimizer}, learning_rate={rate:g}"] for rate in (1e-3, 1e-4, 1e-5))
    assert high > low + 0.1


def test_the_top_of_the_ladder_is_well_above_its_foot():
    accuracy = results("06_best_lstm")["validation_accuracy"]
    assert accuracy["4. Unlabelled texts"] > accuracy["Tutorial LSTM"] + 0.08


@pytest.mark.skipif(not os.environ.get("LSTM_LAB_DOWNLOADS"), reason="downloads the real encoder")
def test_the_encoder_lifts_few_rows_and_its_student_keeps_some_of_that():
    accuracy = results("08_pretrained")["test_accuracy"]
    assert accuracy["Pretrained"] > accuracy[["Default", "TF-IDF"]].max() + 0.05
    assert accuracy["Student"] > accuracy["Default"] + 0.02


def test_the_two_heads_score_alike():
    accuracy = results("04_categorical_vs_binary").groupby("name")["test_accuracy"].mean()
    assert accuracy["softmax"] == pytest.approx(accuracy["sigmoid"], abs=0.05)


def test_cross_validation_scores_every_model_on_every_fold():
    by_model = results("05_disaster_tweets", "cross_validation.csv").groupby("name")
    assert by_model["dataset"].nunique().to_dict() == dict.fromkeys(FLOORS["05_disaster_tweets"], 3)
    assert by_model[["test_accuracy", "test_f1"]].mean().min(axis=None) >= 0.64


def test_there_is_a_submission_exactly_when_the_tweets_were_used():
    on_tweets = results("05_disaster_tweets")["dataset"].str.startswith("disaster-tweets").all()
    submission = OUTPUT / "05_disaster_tweets" / "submission.csv"
    assert submission.exists() == (on_tweets and kaggle.available("test.csv"))
    if submission.exists():
        rows = pd.read_csv(submission, dtype=str)
        assert rows["id"].tolist() == kaggle.read_test()["id"].tolist()
        assert set(rows["target"]) == {"0", "1"}
