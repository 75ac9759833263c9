"""The groups of settings that fix how a network is trained. TextClassifier says what each setting means."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstm_lab.support import checks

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
    "distil": False,
}


@dataclass(frozen=True)
class Steps:
    """The optimizer's steps: how many, how large, and what computes them."""

    optimizer: str
    learning_rate: float
    rate_schedule: str
    epsilon: float | None
    clip_norm: float | None
    batch_size: int
    epochs: int
    engine: str

    def __post_init__(self) -> None:
        checks.positive(self, "learning_rate")
        checks.one_of(self, "rate_schedule", "constant", "cosine")
        checks.positive(self, "epsilon", "clip_norm", optional=True)
        checks.whole(self, "batch_size", "epochs")
        checks.one_of(self, "engine", "auto", "keras")

    def rate_share(self, progress: float) -> float:
        """The share of the learning rate that applies when this much of training, from 0 to 1, is done."""
        return min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)

    def make_optimizer(self) -> Any:
        from lstm_lab.backends.optimizers import make_optimizer

        return make_optimizer(self.optimizer, self.learning_rate, self.epsilon, self.clip_norm)


@dataclass(frozen=True)
class Selection:
    """What the validation rows decide after each epoch."""

    monitor: str
    early_stopping_patience: int | None
    reduce_lr_patience: int | None
    reduce_lr_factor: float
    min_learning_rate: float

    def __post_init__(self) -> None:
        checks.one_of(self, "monitor", "accuracy", "macro_f1", "loss")
        checks.whole(self, "reduce_lr_patience", "early_stopping_patience", optional=True)
        checks.positive(self, "reduce_lr_factor")
        checks.fractions(self, "reduce_lr_factor", "min_learning_rate")


@dataclass(frozen=True)
class Techniques:
    vectors: str
    word_dropout: float
    adversarial: float
    weight_averaging: bool
    self_training: float
    ngram_shortcut: bool
    distil: bool

    def __post_init__(self) -> None:
        checks.paths_or_words(self, "vectors", "'corpus', 'random' or a file's path")
        checks.fractions(self, "word_dropout")
        checks.not_negative(self, "adversarial", "self_training")
        checks.flags(self, "weight_averaging", "ngram_shortcut", "distil")

    @property
    def vector_file(self) -> Path | None:
        return None if self.vectors in ("corpus", "random") else Path(self.vectors).expanduser()

    def push(self, progress: float) -> float:
        """The adversary starts weak: at full strength it would keep an untrained network from learning."""
        return self.adversarial * min(1, progress / _ADVERSARY_GROWS)


@dataclass(frozen=True)
class RowUse:
    """How much each row counts, and what is held out. The baseline has these too."""

    class_weight: str | dict[Any, float] | None
    validation_fraction: float
    calibrate: bool

    def __post_init__(self) -> None:
        checks.rule_or_weights(self, "class_weight", "auto", None, "sqrt", "balanced")
        checks.fractions(self, "validation_fraction")
        checks.flags(self, "calibrate")
