"""What is fitted on held-out rows after training: how sure a model sounds, and how two are blended."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from lstm_lab.model.targets import log_probabilities

_TEMPERATURES = (0.2, 20.0)
FEWEST_ROWS = 20  # with fewer, the fit would add more error than it removes
_MOST_CELLS = 2_000_000  # one number needs no more probabilities than this to fit


def rows_to_fit(rows: int, n_classes: int) -> np.ndarray:
    """Positions of the held-out rows to calibrate on: all, or a fixed sample of very many."""
    return np.sort(np.random.default_rng(0).permutation(rows)[: _MOST_CELLS // n_classes])


def fit_temperature(probabilities: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """The number to divide logits by, for the least log loss on held-out rows. It changes no prediction.

    `classes` are positions among the columns; rows marked -1 are of no known class, and are left out.
    """
    logits = log_probabilities(probabilities[classes >= 0])
    classes, weights = classes[classes >= 0], weights[classes >= 0]
    if len(classes) < FEWEST_ROWS:
        return 1.0
    doubt = 2 / (len(classes) + 2)  # as if two more rows had random labels: no errors so far is no certainty

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.exp(log_temperature), axis=1)
        by_row = (1 - doubt) * scaled[np.arange(len(classes)), classes] + doubt * scaled.mean(axis=1)
        return -float(np.average(by_row, weights=weights))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x))


def fit_share(
    first: np.ndarray, second: np.ndarray, classes: np.ndarray, weights: np.ndarray, odds: float = 1.0
) -> float:
    """The second model's share in the sum of logits that has the least log loss on held-out rows.

    It starts from `odds` to one for the second, and moves only as far as the rows give reason to.
    """
    known = classes >= 0
    both, classes, weights = np.stack([first, second])[:, known], classes[known], weights[known]

    def loss(logs: np.ndarray) -> float:
        blended = log_softmax(np.tensordot(np.exp(logs) / 2, both, 1), axis=1)
        doubt = (logs[1] - logs[0] - np.log(odds)) ** 2 + logs.mean() ** 2 / 2
        return float(doubt - (weights * blended[np.arange(len(classes)), classes]).sum())

    voices = np.exp(minimize(loss, np.log(odds) * np.array([-0.5, 0.5]), bounds=[(-6, 3)] * 2).x)
    return float(voices[1] / voices.sum())
