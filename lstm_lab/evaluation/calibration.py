"""What is fitted on held-out rows after training: how sure a model sounds, and how two are blended."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lstm_lab.model.targets import log_probabilities

_TEMPERATURES = (0.2, 20.0)
FEWEST_ROWS = 20  # with fewer, the fit would add more error than it removes
_MOST_CELLS = 2_000_000  # two numbers need no more probabilities than this to fit


class Calibration(NamedTuple):
    """Add the `offsets` to each class's logit, and then divide by the `temperature`."""

    temperature: float
    offsets: np.ndarray


def rows_to_fit(rows: int, n_classes: int) -> np.ndarray:
    """Positions of the held-out rows to calibrate on: all, or a fixed sample of very many."""
    return np.sort(np.random.default_rng(0).permutation(rows)[: _MOST_CELLS // n_classes])


def fit_calibration(
    probabilities: np.ndarray, classes: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> Calibration:
    """The calibration with the least log loss on held-out rows.

    `classes` are positions among the columns; rows marked -1 are of no known class, and are left out.
    The offsets are one fitted number times the logs of the classes' `sizes`, so equal sizes get none.
    """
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


def fit_shares(
    logits: list[np.ndarray], classes: np.ndarray, weights: np.ndarray, odds: list[float]
) -> np.ndarray:
    """Each model's share in the sum of logits that has the least log loss on held-out rows.

    It starts from shares in the proportion of `odds`, and moves only as far as the rows give reason to.
    """
    known, start = classes >= 0, np.log(odds) - np.log(odds).mean()
    voices, classes, weights = np.stack(logits)[:, known] / len(logits), classes[known], weights[known]

    def loss(logs: np.ndarray) -> float:
        blended = log_softmax(np.tensordot(np.exp(logs), voices, 1), axis=1)
        doubt = 2 * np.square(logs - logs.mean() - start).sum() + logs.mean() ** 2 / 2
        return float(doubt - (weights * blended[np.arange(len(classes)), classes]).sum())

    shares = np.exp(minimize(loss, start, bounds=[(-6, 3)] * len(start)).x)
    return shares / shares.sum()
