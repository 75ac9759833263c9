"""How much each class counts in training, and whether calibration then restores its frequency."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lstm_lab.errors import SettingError
from lstm_lab.evaluation.calibration import FEWEST_ROWS
from lstm_lab.model.targets import Targets
from lstm_lab.training.batches import Examples
from lstm_lab.training.groups import RowUse

_POWERS = {None: 0.0, "sqrt": 0.5, "balanced": 1.0}


class Balance(NamedTuple):
    weights: np.ndarray  # in the loss; those from a named rule average 1 over the rows
    sizes: np.ndarray  # for calibration; all equal where the user's weights are to keep their effect


def class_balance(use: RowUse, targets: Targets, train: Examples, held: Examples) -> Balance:
    rule, equal = use.class_weight, np.ones(len(targets))
    if targets.several:
        if rule not in ("auto", None):
            raise SettingError(
                "With several labels, each one's threshold does class_weight's job. Leave it out."
            )
        return Balance(equal, equal)
    if isinstance(rule, Mapping):
        return Balance(_by_label(rule, targets), equal)
    counts = np.bincount(train.classes, train.weights)
    sizes = counts if rule in ("auto", None) else equal
    if rule == "auto":  # weights help to learn a rare class, but only calibration can take them out again
        rule = "sqrt" if use.calibrate and (held.classes >= 0).sum() >= FEWEST_ROWS else None
    weights = counts ** -_POWERS[rule]
    return Balance(weights / np.average(weights, weights=counts), sizes)


def _by_label(given: Mapping[object, float], targets: Targets) -> np.ndarray:
    labels, weights = list(given), np.ones(len(targets))
    known = (numbers := targets.numbers(labels)) >= 0
    # As in scikit-learn, a stray label is a mistake only where it may be meant for one without a weight.
    if not known.all() and known.sum() < len(targets):
        stray, classes = labels[known.argmin()], targets.classes.tolist()
        raise SettingError(f"class_weight names {stray!r}, which is not among {classes!r:.200}.")
    weights[numbers[known]] = np.array(list(given.values()))[known]
    return weights
