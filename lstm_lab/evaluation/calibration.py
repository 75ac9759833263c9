"""What is fitted on held-out rows after training: how sure a model sounds, and how two are blended."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from lstm_lab.model.targets import LabelSets, Targets, log_probabilities

_TEMPERATURES = (0.2, 20.0)
FEWEST_ROWS = 20  # with fewer, the fit would add more error than it removes
_OFFSET_DOUBT, _LEAST_THRESHOLD = 4.0, 0.1
_MOST_CELLS = 2_000_000  # two numbers need no more probabilities than this to fit


class Calibration(NamedTuple):
    """Add the `offsets` to each class's logit, and then divide by the `temperature`."""

    temperature: float
    offsets: np.ndarray


def rows_to_fit(rows: int, n_classes: int) -> np.ndarray:
    """Positions of the held-out rows to calibrate on: all, or a fixed sample of very many."""
    return np.sort(np.random.default_rng(0).permutation(rows)[: _MOST_CELLS // n_classes])


def fit_calibration(
    targets: Targets, probabilities: np.ndarray, classes: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> Calibration:
    """The calibration with the least log loss on held-out rows.

    `classes` are positions among the columns; rows marked -1 are of no known class, and are left out.
    The offsets are one fitted number times the logs of the classes' `sizes`, so equal sizes get none.
    """
    if targets.several:
        return _by_label(targets.logits_of(probabilities), classes, weights)
    logits = log_probabilities(probabilities[classes >= 0])
    classes, weights = classes[classes >= 0], weights[classes >= 0]
    lean, shares = np.log(sizes / sizes[0]), sizes / sizes.sum()
    if len(classes) < FEWEST_ROWS:
        return Calibration(1.0, 0 * lean)
    doubt = 2 / (len(classes) + 2)  # as if two more rows had random labels: no errors so far is no certainty

    def loss(point: np.ndarray) -> float:
        scaled = log_softmax(logits / np.exp(point[0]) + point[1] * lean, axis=1)
        by_row = (1 - doubt) * scaled[np.arange(len(classes)), classes] + doubt * (scaled @ shares)
        return float(point[1] ** 2 / 2 - len(classes) * np.average(by_row, weights=weights))

    log_temperature, tilt = minimize(loss, np.zeros(2), bounds=[np.log(_TEMPERATURES), (None, None)]).x
    return Calibration(temperature := float(np.exp(log_temperature)), temperature * tilt * lean)


def _by_label(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Calibration:
    """Each label gets an offset, which stays near the one that they share unless its rows give reason."""
    if len(truth) < FEWEST_ROWS:
        return Calibration(1.0, np.zeros(logits.shape[1]))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, own = point[0] * logits + point[1] + point[2:], point[2:]
        errors = weights[:, None] * (expit(scaled) - truth)
        value = weights @ (np.logaddexp(0, scaled) - scaled * truth).sum(axis=1)
        doubt = _OFFSET_DOUBT * (own @ own + (point[0] - 1) ** 2) / 2
        shared = [(errors * logits).sum() + _OFFSET_DOUBT * (point[0] - 1), errors.sum()]
        return value + doubt, np.append(shared, errors.sum(axis=0) + _OFFSET_DOUBT * own)

    start, bounds = np.eye(1, logits.shape[1] + 2)[0], [(1 / _TEMPERATURES[1], 1 / _TEMPERATURES[0])]
    scale, shared, *own = minimize(
        loss, start, jac=True, bounds=bounds + [(-20, 20)] * (len(start) - 1), options={"maxiter": 60}
    ).x
    return Calibration(float(1 / scale), (shared + np.array(own)) / scale)


def with_thresholds(
    targets: Targets, probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> Targets:
    """Give each of several labels the threshold that is best for its F1 on held-out rows.

    For calibrated probabilities that is half the best F1 (Lipton et al. 2014), which varies far less by
    chance than the best cut itself. In finding that F1, the labels and the probabilities count equally.
    """
    if not isinstance(targets, LabelSets) or len(truth) < FEWEST_ROWS:
        return targets
    order = np.argsort(-probabilities, axis=0)
    hits = np.take_along_axis(weights[:, None] * (truth + probabilities) / 2, order, axis=0).cumsum(axis=0)
    best = (2 * hits / (weights[order].cumsum(axis=0) + hits[-1])).max(axis=0)
    return replace(targets, thresholds=np.maximum(best / 2, _LEAST_THRESHOLD).astype(np.float32))


def fit_shares(
    targets: Targets, logits: list[np.ndarray], classes: np.ndarray, weights: np.ndarray, odds: list[float]
) -> np.ndarray:
    """Each model's share in the sum of logits that has the least log loss on held-out rows.

    It starts from shares in the proportion of `odds`, and moves only as far as the rows give reason to.
    """
    known, start = targets.known(classes), np.log(odds) - np.log(odds).mean()
    voices, classes, weights = np.stack(logits)[:, known] / len(logits), classes[known], weights[known]

    def loss(logs: np.ndarray) -> float:
        blended = np.tensordot(np.exp(logs), voices, 1)
        doubt = 2 * np.square(logs - logs.mean() - start).sum() + logs.mean() ** 2 / 2
        return float(doubt - weights @ targets.log_likelihoods(blended, classes))

    shares = np.exp(minimize(loss, start, bounds=[(-6, 3)] * len(start)).x)
    return shares / shares.sum()
