from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits
from toy_models import Guesser, fits, made_up_corpus

from lstm_lab import tfidf_baseline
from lstm_lab.data import load
from lstm_lab.errors import DataError, SettingError
from lstm_lab.experiments import TrialsFailed, compare, grid


def on_words(classifier):
    return make_pipeline(CountVectorizer(), classifier)


def test_table_agrees_with_fitting_by_hand(corpus):
    runs = compare(corpus, {"noisy": Guesser(0.3)}, seeds=[4, 7])
    models = [Guesser(0.3, random_state=seed).fit(corpus.train.text, corpus.train.label) for seed in (4, 7)]
    row = runs.table().loc["noisy"]
    for split, rows in corpus.splits.items():
        scores = [model.score(rows.text, rows.label) for model in models]
        assert row[f"{split}_accuracy"] == pytest.approx(np.mean(scores), abs=1e-4)
    assert row.test_sd == pytest.approx(np.std(scores, ddof=1), abs=1e-4)
    f1 = [metrics.f1_score(rows.label, model.predict(rows.text), pos_label="happy") for model in models]
    assert row.test_f1 == pytest.approx(np.mean(f1), abs=1e-4)
    assert row.test_low < row.test_accuracy < row.test_high
    assert row.f1_low < row.test_f1 < row.f1_high
    assert "kettles" in runs.table().to_html()
    assert list(runs.predictions("noisy", seed=7).prediction) == list(models[1].predict(rows.text))


def test_takes_probabilities_scores_or_neither(corpus):
    models = {"p": on_words(LogisticRegression()), "s": on_words(SGDClassifier()), "n": Guesser()}
    runs = compare(corpus, models)
    assert list(runs.predictions("n")) == ["text", "label", "prediction"]
    assert list(runs.predictions("s"))[3:] == ["score_glum", "score_happy"]
    expected = runs["p"].model.predict_proba(corpus.test.text)[:, 1]
    np.testing.assert_array_equal(runs.predictions("p").probability_happy, expected)
    assert not hasattr(models["p"][-1], "coef_")


@pytest.mark.parametrize("labels", [(False, True, True), (-1, 10, 2), ("None", "007", "N/A")])
def test_labels_of_any_kind_and_a_class_unseen_in_training(corpus, labels):
    frames = {s: rows.assign(label=[labels[i % 2] for i in rows.index]) for s, rows in corpus.splits.items()}
    frames["test"].loc[0, "label"] = labels[2]
    for _ in ("fresh", "reused"):
        rows = compare(replace(corpus, **frames), {"a": on_words(LogisticRegression())}).predictions("a")
        assert list(rows.label) == list(frames["test"].label)
        np.testing.assert_allclose(rows.iloc[:, 3:].sum(axis=1), 1)


@pytest.mark.parametrize(
    ("seeds", "expected"), [(np.int64(2), [0, 1]), (np.array([5, 3]), [5, 3]), (None, [9])]
)
def test_seeds_reach_nested_estimators(corpus, seeds, expected):
    runs = compare(corpus, {"a": on_words(SGDClassifier(random_state=9))}, seeds)
    assert [run.seed for run in runs] == [run.model[-1].random_state for run in runs] == expected


def test_other_estimators_do_not_depend_on_the_thread_count():
    corpus, seen = load("movie-snippets").subset(600, 50, 50), []
    for threads in 1, 2:
        with threadpool_limits(threads):
            seen.append(compare(corpus, {"a": tfidf_baseline()}, store=False).predictions("a"))
    pd.testing.assert_frame_equal(*seen, check_exact=True)


def test_the_test_split_chooses_nothing(corpus):
    flipped = replace(corpus, test=corpus.test.assign(label=corpus.test.label[::-1].to_numpy()))
    runs = grid(flipped, Guesser(), noise=[0.4, 0.05], seeds=3)
    assert runs.table().test_accuracy.idxmax() == "noise=0.4"
    assert runs.best.name == runs.verdict().winner == "noise=0.05"
    assert runs.best.cell == {"noise": 0.05}


def test_folds_test_every_row_once(corpus):
    runs = grid(corpus, Guesser(), noise=[0.05, 0.4], seeds=2, folds=3)
    everything = pd.concat(corpus.splits.values())
    assert len(runs) == 12
    assert sorted(runs.predictions("noise=0.4").text) == sorted(everything.text)
    assert runs.dataset == "kettles (3 folds)"
    assert runs.verdict().winner == "noise=0.05"
    assert "3 folds and 2 seeds" in str(runs.verdict())


def test_a_failure_cannot_win_and_stops_nothing(corpus, capsys):
    runs = grid(corpus, Guesser(), noise=[2, 0.3])
    assert runs.table().status.tolist() == ["failed: TrainingDiverged: The loss is not a number.", "ok"]
    assert runs.best.name == "noise=0.3"
    assert runs.verdict().failed == ("noise=2",)
    assert "noise=2 failed" in capsys.readouterr().err
    assert "raise TrainingDiverged" in runs["noise=2"].traceback
    for use in runs.raise_failures, lambda: runs["noise=2"].model, lambda: runs.select("noise=2").best:
        with pytest.raises(TrialsFailed, match="not a number"):
            use()
    runs.select("noise=0.3").raise_failures()


def test_one_failed_seed_rules_a_model_out(corpus):
    class Fragile(Guesser):
        def predict(self, texts):
            return super().predict(texts) if self.random_state else ["neither"] * len(texts)

    runs = compare(corpus, {"fragile": Fragile(0), "steady": Guesser(0.3)}, seeds=2)
    assert runs.best.name == "steady"
    assert np.isnan(runs.table().test_accuracy["fragile"])
    assert "1 of 2 runs" in runs.table().status["fragile"]


def test_equal_models_train_once_and_tie(corpus, log):
    runs = compare(corpus, {"a": Guesser(log=log), "b": Guesser(log=log)}, seeds=2)
    assert len(fits(log)) == 2
    assert runs.names == ["a", "b"]
    assert runs.verdict().tied == ["b"]


def test_selecting_and_joining(corpus):
    cells = grid(corpus, Guesser(), noise=np.array([0.3, 0.4]), seeds=3)
    joined = cells + compare(corpus, {"baseline": Guesser(0)})
    assert joined.verdict("noise=0.3", "baseline").winner == "baseline"
    assert 'one seed only for "baseline"' in str(joined.verdict())
    assert joined.select(noise=0.4).names == ["noise=0.4"]
    with pytest.raises(DataError, match="different rows"):
        cells + compare(made_up_corpus(seed=1), {"other": Guesser()})
    with pytest.raises(SettingError, match="Rename"):
        cells + cells
    with pytest.raises(SettingError, match="The names are"):
        cells.select("absent")


def test_results_file_keeps_names_as_text(corpus, tmp_path):
    runs = compare(corpus, {"=SUM(A1)": Guesser(), "-1": Guesser(), "<b>żółw": Guesser()})
    runs.to_csv(tmp_path / "results.csv")
    written = pd.read_csv(tmp_path / "results.csv")
    assert list(written.name) == ["'=SUM(A1)", "-1", "<b>żółw"]
    assert {"seed", "dataset", "train_accuracy", "validation_accuracy", "test_accuracy", "seconds"} < {
        *written
    }
    assert "<b>" not in runs._repr_html_() + runs.verdict()._repr_html_()


def test_a_corpus_without_test_rows(corpus):
    runs = compare(replace(corpus, test=corpus.test[:0]), {"a": Guesser()})
    assert np.isnan(runs.table().test_accuracy["a"])
    with pytest.raises(DataError, match="no test rows"):
        runs.report("a")
    with pytest.raises(DataError, match="no validation rows"):
        compare(replace(corpus, validation=corpus.test[:0]), {"a": Guesser()})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs values"),
        ({"alpah": [1]}, "Did you mean 'alpha'"),
        ({"solver": "adam"}, r"solver=\['adam'\]"),
        ({"hidden_layer_sizes": (64, 32)}, r"\[\(64, 32\)\]"),
        ({"alpha": []}, "empty"),
        ({"alpha": [1, 1.0]}, "read alike"),
        ({"random_state": [1], "seeds": 2}, "not both"),
        ({"alpha": [1], "n_jobs": 0}, "n_jobs is"),
        *(({"alpha": [1], "seeds": seeds}, "seeds is") for seeds in (0, 1.5, [1, 1], [-1], "3")),
    ],
)
def test_bad_grids_are_refused_before_training(corpus, store, options, message):
    with pytest.raises(SettingError, match=message):
        grid(corpus, MLPClassifier(), **options)
    assert not store.exists()


@pytest.mark.parametrize("models", [{}, [Guesser()], {"a": Guesser}, {"a": "lstm"}])
def test_bad_models_are_refused(corpus, models):
    with pytest.raises(SettingError):
        compare(corpus, models)
