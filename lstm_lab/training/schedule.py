"""The settings that fix how a network is trained."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from lstm_lab import checks
from lstm_lab.errors import SettingError
from lstm_lab.runtime import load_keras


@dataclass(frozen=True)
class Schedule:
    """See TextClassifier for what each setting means."""

    optimizer: str
    learning_rate: float
    batch_size: int
    epochs: int
    monitor: str
    reduce_lr_patience: int | None
    reduce_lr_factor: float
    min_learning_rate: float
    early_stopping_patience: int | None
    validation_fraction: float
    class_weight: str | None
    calibrate: bool
    engine: str

    def __post_init__(self) -> None:
        checks.positive(self, "learning_rate", "reduce_lr_factor")
        checks.whole(self, "batch_size", "epochs")
        checks.whole(self, "reduce_lr_patience", "early_stopping_patience", optional=True)
        checks.fractions(self, "reduce_lr_factor", "min_learning_rate", "validation_fraction")
        checks.one_of(self, "monitor", "accuracy", "macro_f1", "loss")
        checks.one_of(self, "class_weight", None, "sqrt", "balanced")
        checks.flags(self, "calibrate")
        checks.one_of(self, "engine", "auto", "keras")

    def make_optimizer(self) -> Any:
        optimizers = load_keras().optimizers
        known = {
            name.lower(): kind
            for name, kind in vars(optimizers).items()
            if isinstance(kind, type) and kind not in (optimizers.Optimizer, optimizers.LossScaleOptimizer)
        }
        name = self.optimizer.lower() if isinstance(self.optimizer, str) else ""
        if name not in known:
            hint = get_close_matches(name, known, n=1) or sorted(known)
            raise SettingError(
                f"optimizer must name a Keras optimizer, not {self.optimizer!r}. Try {', '.join(hint)}."
            )
        return known[name](learning_rate=self.learning_rate)
