"""What the network and the baseline share as scikit-learn estimators of raw strings."""

import secrets
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lstm_lab.encoders.readers import StateReader
from lstm_lab.errors import SettingError
from lstm_lab.estimators.arguments import numbers_of
from lstm_lab.estimators.predictor import Predictor
from lstm_lab.model.kinds import Model


class TextModel(Predictor, ClassifierMixin, BaseEstimator):
    random_state: int | np.random.RandomState | None

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several labels, an answer is right only if all are."""
        if not (targets := self._model.targets).several:
            return super().score(X, y, sample_weight)
        decided = targets.decide(self.predict_proba(X))
        return float(
            np.average((decided == numbers_of(targets, y, len(decided))).all(axis=1), weights=sample_weight)
        )

    def reads_unlabelled(self) -> bool:
        """Whether these settings have a use for unlabelled texts."""
        return False

    def expect(self, texts: list[str], title: str) -> None:
        """Other models will be asked about these texts too, so an encoder's states of them are kept."""
        if isinstance(reader := getattr(self._model, "tokenizer", None), StateReader):
            reader.keep(texts, title if getattr(self, "verbose", True) else None)

    def training_record(self) -> dict[str, Any]:
        """What a stored run keeps of it: a network's `history`, `best_epoch`, `engine` and `blend`."""
        return self._model.record | {"blend": self.blend_}

    def loads_whole(self) -> bool:
        """A user's subclass would load without what it adds."""
        return type(self).__module__.startswith(f"{__package__}.")

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    def _seed(self) -> int:
        if self.random_state is None:
            return secrets.randbits(32)
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        if not isinstance(self.random_state, Integral) or not 0 <= int(self.random_state) < 2**32:
            raise SettingError(
                f"random_state must be a whole number from 0, or None, not {self.random_state!r}."
            )
        return int(self.random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def to_record(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings as JSON can hold them. Its keys are strings, which labels need not be."""
    if isinstance(weights := settings["class_weight"], dict):
        weights = [[key if isinstance(key, int | float) else str(key), each] for key, each in weights.items()]
    return settings | {"class_weight": weights}


def from_record(settings: dict[str, Any]) -> dict[str, Any]:
    def restored(name: str, value: Any) -> Any:
        return (dict if name == "class_weight" else tuple)(value) if isinstance(value, list) else value

    return {name: restored(name, value) for name, value in settings.items()}
