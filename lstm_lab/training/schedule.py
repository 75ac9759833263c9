"""The settings that fix how a network is trained."""

import inspect
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstm_lab import checks
from lstm_lab.errors import SettingError
from lstm_lab.messages import did_you_mean
from lstm_lab.runtime import load_keras

_WARM_UP, _ADVERSARY_GROWS = 0.05, 0.3  # shares of training
TECHNIQUES_OFF: dict[str, Any] = {
    "rate_schedule": "constant",
    "epsilon": None,
    "clip_norm": None,
    "weight_averaging": False,
    "word_dropout": 0.0,
    "vectors": "random",
    "adversarial": 0.0,
    "self_training": 0.0,
    "ngram_shortcut": False,
}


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
    rate_schedule: str
    epsilon: float | None
    clip_norm: float | None
    weight_averaging: bool
    word_dropout: float
    adversarial: float
    vectors: str
    self_training: float
    ngram_shortcut: bool

    def __post_init__(self) -> None:
        checks.positive(self, "learning_rate", "reduce_lr_factor")
        checks.whole(self, "batch_size", "epochs")
        checks.whole(self, "reduce_lr_patience", "early_stopping_patience", optional=True)
        checks.fractions(self, "reduce_lr_factor", "min_learning_rate", "validation_fraction")
        checks.one_of(self, "monitor", "accuracy", "macro_f1", "loss")
        checks.one_of(self, "class_weight", None, "sqrt", "balanced")
        checks.flags(self, "calibrate", "weight_averaging", "ngram_shortcut")
        checks.one_of(self, "rate_schedule", "constant", "cosine")
        checks.positive(self, "epsilon", "clip_norm", optional=True)
        checks.fractions(self, "word_dropout")
        checks.not_negative(self, "adversarial", "self_training")
        checks.paths_or_words(self, "vectors", "'corpus', 'random' or a file's path")
        checks.one_of(self, "engine", "auto", "keras")

    @property
    def vector_file(self) -> Path | None:
        return None if self.vectors in ("corpus", "random") else Path(self.vectors).expanduser()

    def rate_share(self, progress: float) -> float:
        """The share of the learning rate that applies when this much of training, from 0 to 1, is done."""
        return min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)

    def push(self, progress: float) -> float:
        """The adversary starts weak: at full strength it would keep an untrained network from learning."""
        return self.adversarial * min(1, progress / _ADVERSARY_GROWS)

    def make_optimizer(self) -> Any:
        optimizers = load_keras().optimizers
        known = {
            name.lower(): kind
            for name, kind in vars(optimizers).items()
            if isinstance(kind, type) and kind not in (optimizers.Optimizer, optimizers.LossScaleOptimizer)
        }
        name = self.optimizer.lower() if isinstance(self.optimizer, str) else ""
        if name not in known:
            hint = did_you_mean(name, known) or f" Known: {', '.join(sorted(known))}."
            raise SettingError(f"optimizer must name a Keras optimizer, not {self.optimizer!r}.{hint}")
        options = {"learning_rate": self.learning_rate, "global_clipnorm": self.clip_norm}
        if self.epsilon and "epsilon" in inspect.signature(known[name]).parameters:
            options["epsilon"] = self.epsilon
        return known[name](**options)
