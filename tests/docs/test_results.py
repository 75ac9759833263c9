"""The manual's accuracies are those of the published tables."""

from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs" / "accuracy.md").read_text(encoding="utf-8")


def test_the_ladder_is_quoted_as_it_was_measured():
    runs = pd.read_csv(ROOT / "outputs/reference/06_best_lstm/results.csv")
    for name, rows in runs.groupby("name"):
        (line,) = (line for line in MANUAL.splitlines() if line.startswith(f"| {name} |"))
        scores = ", ".join(f"{score:.2%}" for score in rows["test_accuracy"])
        assert line.endswith(f"| {scores} | {rows['seconds'].iloc[0]:.0f} |")


def test_the_defaults_are_quoted_as_they_were_measured():
    for row in pd.read_csv(ROOT / "outputs/reference/defaults.csv").itertuples():
        assert f"| {row.test_rows:,} | {row.default:.1%} | {row.tuned_tfidf:.1%} |" in MANUAL
