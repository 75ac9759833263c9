"""Experiments on real networks, in real processes."""

import json
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_models import results, small_network, wait_until

from lstm_lab.experiments import compare, grid, list_runs, load_run
from lstm_lab.runtime import load_keras

LONG = {"epochs": 16, "batch_size": 4, "reduce_lr_patience": 2, "learning_rate": 0.003}
SCRIPT = f"""
import signal, sys
from toy_models import *
from lstm_lab.experiments import compare
signal.signal(signal.SIGINT, signal.default_int_handler)
runs = compare(made_up_corpus(), {{"net": small_network(**{LONG})}})
runs.table(), runs.verdict()
print("TensorFlow imported:", "tensorflow" in sys.modules)
"""


def assert_same_network(run, expected):
    pd.testing.assert_frame_equal(
        run.history.drop(columns="seconds"), expected.history.drop(columns="seconds"), check_exact=True
    )
    assert run.best_epoch == expected.best_epoch
    pd.testing.assert_frame_equal(run.predictions["test"], expected.predictions["test"], check_exact=True)
    for ours, theirs in zip(*(each.model.network_.get_weights() for each in (run, expected)), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_killed_and_interrupted_it_ends_as_an_undisturbed_run(corpus, store, python):
    def checkpoints():
        return [path.stat().st_mtime_ns for path in store.glob("*/checkpoint.npz")]

    expected = compare(corpus, {"net": small_network(**LONG)}, store=False)["net"]
    for blow in signal.SIGKILL, signal.SIGINT:
        before, process = checkpoints(), python("-c", SCRIPT)
        wait_until(lambda: checkpoints() != before)  # noqa: B023
        process.send_signal(blow)
        output = process.communicate()[0]
        assert process.returncode == -blow, output
        assert ("continuing after epoch" in output) == bool(before)
        assert list_runs().empty

    resumed = compare(corpus, {"net": small_network(**LONG)})["net"]
    assert not checkpoints()
    assert_same_network(resumed, expected)
    assert_same_network(load_run(resumed.folder), expected)

    output = python("-c", SCRIPT).communicate()[0]
    assert "Reusing 1 of 1 runs" in output
    assert "TensorFlow imported: False" in output


def test_workers_train_the_same_networks(corpus):
    apart = grid(corpus, small_network(), optimizer=["adam", "no such"], n_jobs=2, store=False)
    alone = grid(corpus, small_network(), optimizer=["adam", "no such"])
    pd.testing.assert_frame_equal(results(apart), results(alone))
    assert list(apart.failures) == ["optimizer=no such"]
    assert_same_network(apart.best, alone.best)
    assert alone.best.accuracy("train") == alone.best.model.score(corpus.train.text, corpus.train.label)
    assert alone.frame().engine[0] == alone.best.model.engine_

    (alone.best.folder / "model" / "weights.npz").write_bytes(b"")
    assert not grid(corpus, small_network(), optimizer=["adam"]).best.reused


def test_a_network_that_cannot_be_saved_keeps_its_results(corpus, capsys):
    def build(vocab_size, n_classes):
        keras = load_keras()
        steps = [keras.layers.Embedding(vocab_size, 4, mask_zero=True), keras.layers.GlobalAveragePooling1D()]
        return keras.Sequential(
            [*steps, keras.layers.Lambda(lambda x: 2 * x), keras.layers.Dense(1, "sigmoid")]
        )

    for reused in False, True:
        run = compare(corpus, {"own": small_network(build=build, epochs=1)}).best
        assert run.reused == reused
    assert "not the model" in capsys.readouterr().err
    assert "Lambda" in run.record["settings"]["build"]


def test_a_run_of_format_1_opens():
    store = Path(__file__).with_name("format_1")
    row = next(row for row in list_runs(store).itertuples() if row.name == "small")
    run = load_run(row.folder)
    assert (run.name, run.dataset, len(run.history), row.test_accuracy) == ("small", "kettles", 3, 1.0)
    assert list(run.model.predict(["a great kettle", "a dull cat"])) == ["happy", "glum"]


def test_a_run_that_holds_a_model_of_format_2_answers_as_it_did():
    store = Path(__file__).with_name("format_1")
    expected = json.loads((store / "expected.json").read_bytes())
    run = load_run(store / expected["key"])
    assert (run.name, len(run.history), len(run.predictions["test"])) == ("blend", 3, 15)
    np.testing.assert_allclose(
        run.model.predict_proba(expected["texts"]), expected["probabilities"], atol=1e-5
    )


def test_a_run_of_format_2_opens_with_its_network_alone():
    [folder] = Path(__file__).with_name("format_2").glob("*/")
    run = load_run(folder)
    assert (run.name, run.blend.network, len(run.history)) == ("blend", "LSTM", 3)
    assert run.alone("alone").accuracy("test") == (run.predictions["test"].eval("alone == label")).mean()
    assert list(run.model.predict(["a great kettle", "a dull cat"])) == ["happy", "glum"]


def test_a_blend_in_a_comparison_has_a_row_for_its_network_alone(corpus):
    models = {"both": small_network(ngram_shortcut=True), "plain": small_network(ngram_shortcut=False)}
    runs = compare(corpus, models, store=False)
    accuracies = runs.table()["test_accuracy"]
    assert accuracies["both: LSTM alone"] == accuracies["plain"]
    assert '"both" is a blend' in repr(runs.verdict())
