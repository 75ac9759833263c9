"""What notebook 07 wrote under LSTM_LAB_OUTPUT at its quick size."""

import os
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(os.environ.get("LSTM_LAB_OUTPUT", ""), "07_your_own_data")
pytestmark = pytest.mark.skipif(not os.environ.get("LSTM_LAB_OUTPUT"), reason="LSTM_LAB_OUTPUT is not set")


def test_both_models_reach_their_floor():
    rows = pd.read_csv(FOLDER / "results.csv", index_col="name")
    assert rows[["seed", "dataset", "train_accuracy", "validation_accuracy"]].notna().all(axis=None)
    assert rows.loc[["Blend", "Baseline"], "seconds"].gt(0).all()
    assert rows.loc["LSTM alone", "test_accuracy"] >= 0.6
    assert rows.loc["Blend", "test_accuracy"] >= 0.67  # chance is 0.5
    assert rows.loc["Baseline", "test_accuracy"] >= 0.71


def test_the_model_its_report_and_its_export_are_written():
    for name in (
        "model/model.json",
        "model-report.html",
        "served/saved_model.pb",
        "reliability.png",
        "doubtful.csv",
    ):
        assert (FOLDER / name).stat().st_size
