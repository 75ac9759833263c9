"""What is fitted on held-out rows after training: how sure a model sounds, and how two are blended."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from lstm_lab.model.targets import LabelSets, Targets, log_probabilities

_TEMPERATURES = (0.2, 20.0)
FEWEST_ROWS = 20  # with fewer, the fit would add more error than it removes
_SLOPE_DOUBT, _LEVEL_DOUBT = 25.0, 4.0  # one over the variance that is expected between labels
_SHARE_OF_F1, _LEAST_THRESHOLD = 0.43, 0.1
_MOST_CELLS = 2_000_000  # two numbers need no more probabilities than this to fit


class Calibration(NamedTuple):
    """Add the `offsets` to each class's logit, and then divide by the `temperature`."""

    temperature: Any  # one number, or with several labels one for each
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
    """Each label gets a slope and a level, which follow a rule for all labels unless its rows give reason.

    The rule goes by the mean and spread of a label's logits: a model is timid about rare labels.
    """
    labels = logits.shape[1]
    if len(truth) < FEWEST_ROWS:
        return Calibration(1.0, np.zeros(labels))
    means, spreads = logits.mean(axis=0), np.log(logits.std(axis=0) + 1e-3)
    centred, ones = logits - means, np.ones(labels)
    rules = np.array(
        [[ones, spreads.mean() - spreads], [ones, means - means.mean()]]
    )  # of slopes, and levels

    def unpacked(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes, levels = (point[:4].reshape(2, 2, 1) * rules).sum(axis=1) + point[4:].reshape(2, labels)
        return np.exp(np.clip(slopes, -3, 3)), means + levels

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, levels = unpacked(point)
        scaled = slopes * centred + levels
        errors = weights[:, None] * (expit(scaled) - truth)
        pulls = np.array([slopes * (errors * centred).sum(axis=0), errors.sum(axis=0)])
        value = weights @ (np.logaddexp(0, scaled) - scaled * truth).sum(axis=1) + doubt @ point**2 / 2
        return value, np.append((pulls[:, None] * rules).sum(axis=2), pulls) + doubt * point

    doubt = np.repeat([4.0, _SLOPE_DOUBT, _LEVEL_DOUBT], [4, labels, labels])
    found = minimize(loss, 0 * doubt, jac=True, method="L-BFGS-B", options={"maxiter": 50})
    slopes, levels = unpacked(found.x)
    return Calibration(1 / slopes, levels / slopes - means)


def with_thresholds(
    targets: Targets, probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> Targets:
    """Give each of several labels the threshold that is best for its F1 on held-out rows.

    For calibrated probabilities that is half the best F1 (Lipton et al. 2014), which varies far less by
    chance than the best cut itself. In finding that F1, the labels and the probabilities count equally.
    A little under half does better, since what is measured on few rows is too high.
    """
    if not isinstance(targets, LabelSets) or len(truth) < FEWEST_ROWS:
        return targets
    order = np.argsort(-probabilities, axis=0)
    hits = np.take_along_axis(weights[:, None] * (truth + probabilities) / 2, order, axis=0).cumsum(axis=0)
    best = (2 * hits / (weights[order].cumsum(axis=0) + hits[-1])).max(axis=0)
    return replace(targets, thresholds=np.maximum(_SHARE_OF_F1 * best, _LEAST_THRESHOLD).astype(np.float32))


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
