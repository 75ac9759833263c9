"""Scores of predictions, with 95% intervals over the scored rows.

Classes are positions from 0. Several labels are a [rows, labels] matrix of truth values.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from lstm_lab.model.targets import f1_by_class, f1_of_sets

RESAMPLES = 2000


def accuracy_interval(
    accuracy: ArrayLike, rows: ArrayLike, level: float = 0.95
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval. `accuracy` may be a mean over seeds: more seeds do not make more rows."""
    share, pull = np.asarray(accuracy), NormalDist().inv_cdf((1 + level) / 2) ** 2 / np.asarray(rows)
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def f1(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> float:
    """F1 of the second class when there are two, otherwise the mean over the classes that occur."""
    if np.ndim(truth) == 2:
        return f1_of_sets(truth, predicted, np.ones(len(truth)))[1]
    return _f1(*_outcomes(truth, predicted), n_classes)


def set_intervals(truth: np.ndarray, predicted: np.ndarray, rows: int) -> np.ndarray:
    """[micro-F1 and macro-F1, low and high], by the same bootstrap as `f1_interval`."""
    random, pair = (
        np.random.default_rng(0),
        [sparse.csr_array(each).astype(float) for each in (truth, predicted)],
    )
    draws = (random.integers(len(truth), size=rows) for _ in range(min(max(4_000_000 // rows, 100), 1000)))
    scores = [
        f1_of_sets(pair[0], pair[1], np.bincount(draw, minlength=len(truth)).astype(float)) for draw in draws
    ]
    return np.quantile(scores, [0.025, 0.975], axis=0).T


def row_credits(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each row's part in the score that ranks models, which is their mean: accuracy, or else micro-F1."""
    if np.ndim(truth) == 1:
        return np.asarray(truth == predicted)
    hits, mentions = 2 * (truth & predicted).sum(axis=1), truth.sum(axis=1) + predicted.sum(axis=1)
    micro = f1_of_sets(truth, predicted, np.ones(len(truth)))[0]
    return micro + (hits - micro * mentions) / max(mentions.mean(), 1e-12)


def f1_interval(truth: np.ndarray, predicted: np.ndarray, n_classes: int, rows: int) -> tuple[float, float]:
    """Percentile bootstrap of `f1` for a sample of `rows` rows, which the arrays may hold once per seed."""
    if np.ndim(truth) == 2:
        return tuple(set_intervals(truth, predicted, rows)[1].tolist())
    kinds, counts = _outcomes(truth, predicted)
    random = np.random.default_rng(0)
    shares = counts / counts.sum()
    scores = [_f1(kinds, random.multinomial(rows, shares), n_classes) for _ in range(RESAMPLES)]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def class_report(truth: np.ndarray, predicted: np.ndarray, class_names: Sequence[str]) -> pd.DataFrame:
    """Precision, recall, F1 and row count of each class, then their plain and row-weighted means."""
    truth, predicted, n_classes = np.asarray(truth), np.asarray(predicted), len(class_names)
    if truth.ndim == 2:
        hits, given, rows = (each.sum(axis=0) for each in (truth & predicted, predicted, truth))
    else:
        hits, given, rows = (
            np.bincount(each, minlength=n_classes) for each in (truth[truth == predicted], predicted, truth)
        )
    report = pd.DataFrame({"precision": hits / np.maximum(given, 1), "recall": hits / np.maximum(rows, 1)})
    report = report.assign(f1=2 * hits / np.maximum(given + rows, 1), rows=rows)
    occurring = report[(given + rows > 0) | (not rows.any())]
    means = pd.DataFrame(
        [
            occurring.mean().to_numpy(),
            np.average(occurring, axis=0, weights=occurring["rows"] if rows.any() else None),
        ],
        columns=report.columns,
    ).assign(rows=len(truth))
    names = [*class_names, "macro average", "weighted average"]
    return pd.concat([report, means]).astype({"rows": int}).set_axis(names)


def most_confused(truth: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """Each kind of mistake as a `label`, a `prediction` and its `rows`, the commonest first."""
    (labels, predictions), rows = _outcomes(truth, predicted)
    table = pd.DataFrame({"label": labels, "prediction": predictions, "rows": rows})[labels != predictions]
    return table.sort_values("rows", ascending=False, kind="stable", ignore_index=True)


def _outcomes(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The occupied cells of the confusion matrix, as (true class, predicted class) columns, and counts."""
    counts = pd.DataFrame({"truth": truth, "predicted": predicted}).value_counts().sort_index()
    return counts.index.to_frame().to_numpy().T, counts.to_numpy()


def _f1(kinds: np.ndarray, counts: np.ndarray, n_classes: int) -> float:
    scores = f1_by_class(kinds[0], kinds[1], n_classes, counts)
    return float(np.nan_to_num(scores[1]) if n_classes == 2 else np.nanmean(scores))
