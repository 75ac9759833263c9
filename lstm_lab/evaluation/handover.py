"""Which answers to leave to a person, so that the rest are right often enough."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.errors import SettingError
from lstm_lab.evaluation.metrics import accuracy_interval

_NEVER = 2.0  # above any confidence
_ONE_SIDED = 0.9  # an interval of this level has its lower end right 95% of the time


class Handover(NamedTuple):
    """Answers with less confidence than `threshold` need a person."""

    target_accuracy: float
    threshold: float

    def applied(self, confidence: np.ndarray, known: np.ndarray) -> np.ndarray:
        return (confidence < self.threshold) | ~known

    def describe(self) -> str:
        if self.threshold == _NEVER:
            return (
                f"No confidence gives {self.target_accuracy:.1%} accuracy beyond the noise of the validation "
                "rows, so every row is marked for a person. Lower the target, or add rows."
            )
        return (
            f"For {self.target_accuracy:.1%} accuracy, answers under {self.threshold:.1%} confidence are "
            "marked for a person, as are texts without a known token."
        )


def check_target(accuracy: Any) -> None:
    if not isinstance(accuracy, Real) or not 0 < float(accuracy) < 1:
        raise SettingError(f"The target accuracy is a share between 0 and 1, such as 0.97, not {accuracy!r}.")


def find_handover(confidence: np.ndarray, correct: np.ndarray, target: float) -> Handover:
    """The lowest threshold at which the kept rows' accuracy is above the target by more than noise."""
    order = np.argsort(-confidence, kind="stable")
    rows, ranked = np.arange(1, len(order) + 1), confidence[order]
    lowest = accuracy_interval(np.cumsum(correct[order]) / rows, rows, _ONE_SIDED)[0]
    enough = (lowest >= target) & (ranked > np.append(ranked[1:], -1))  # equal confidences are kept together
    return Handover(float(target), float(ranked[enough][-1]) if enough.any() else _NEVER)
