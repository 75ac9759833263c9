"""What a pretrained encoder is worth where labels are few, and what its student keeps of that."""

import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from statistics import median

import pandas as pd

from lstm_lab.data import Corpus, load
from lstm_lab.experiments import Runs
from lstm_lab.studies.corpora import at_most, with_spare_texts
from lstm_lab.studies.display import Remarks
from lstm_lab.support import checks

_LABELLED = {"quick": (100, 400), "full": (100, 400, 1_600, 6_400)}
_HELD = {"quick": (200, 800), "full": (800, 2_000)}  # validation and test rows
_UNLABELLED = {"quick": 3_000, "full": 9_000}
_TIMED_TEXTS, _TIMED_SECONDS = 200, 0.5


def few_label_corpora(size: str = "full", dataset: str | None = None) -> list[Corpus]:
    """Ever more training rows, with the same held-out ones. The other training texts go unlabelled."""
    checks.study_size(size)
    whole = load(dataset or "movie-snippets")
    whole, corpora = at_most(whole, len(whole.train), *_HELD[size]), {}
    for rows in _LABELLED[size]:
        named = replace(whole, name=whole.name.split(" (")[0])
        corpus = at_most(named, max(rows, 2 * len(whole.classes)), len(whole.validation), len(whole.test))
        corpora[len(corpus.train)] = with_spare_texts(corpus, whole, _UNLABELLED[size])
    return list(corpora.values())


def describe_few_labels(by_rows: list[Runs], name: str) -> Remarks:
    """At each number of rows, a model's lead over each other on the validation rows."""
    lines = []
    for runs in by_rows:
        accuracy, leads = runs.table()["validation_accuracy"], []
        for other in (each for each in runs.finished() if each != name and name in runs.finished()):
            noise = "" if runs.verdict(name, other).winner else ", within noise"
            leads.append(f'{100 * (accuracy[name] - accuracy[other]):+.1f} against "{other}"{noise}')
        lines.append(f'With {len(runs.corpus.train):,} rows, "{name}" is {"; ".join(leads)}.')
    return Remarks(*lines)


def prediction_speeds(runs: Runs) -> pd.Series:
    """Texts a second, from raw strings that no model has met, so that none has a result at hand."""
    speeds, rounds = {}, count()
    for name in runs.finished():
        (model := runs[name].model).predict(["The first answer also loads libraries."])
        seconds: list[float] = []
        while sum(seconds) < _TIMED_SECONDS:
            texts = runs.corpus.test["text"][:_TIMED_TEXTS] + f" {next(rounds)}"
            started = time.perf_counter()
            model.predict(texts)
            seconds.append(time.perf_counter() - started)
        speeds[name] = len(texts) / median(seconds)
    return pd.Series(speeds, name="texts a second")


def describe_student(
    runs: Runs, speeds: Mapping[str, float], student: str, teacher: str, untaught: str
) -> Remarks:
    leads = -100 * ((accuracy := runs.table()["test_accuracy"]) - accuracy[student])
    return Remarks(
        f'On the test rows "{student}" is {leads[teacher]:+.1f} points against "{teacher}", and '
        f'{leads[untaught]:+.1f} against "{untaught}". It answers {speeds[student] / speeds[teacher]:.0f} '
        f'times as fast as "{teacher}".'
    )
