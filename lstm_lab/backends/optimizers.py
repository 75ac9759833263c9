"""Keras's optimizers by name, and its rule for lowering their rate."""

import inspect
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from lstm_lab.errors import SettingError
from lstm_lab.runtime import load_keras
from lstm_lab.support.messages import did_you_mean

keras = load_keras()


def make_optimizer(name: Any, learning_rate: float, epsilon: float | None, clip_norm: float | None) -> Any:
    optimizers = keras.optimizers
    known = {
        kind_name.lower(): kind
        for kind_name, kind in vars(optimizers).items()
        if isinstance(kind, type) and kind not in (optimizers.Optimizer, optimizers.LossScaleOptimizer)
    }
    key = name.lower() if isinstance(name, str) else ""
    if key not in known:
        hint = did_you_mean(key, known) or f" Known: {', '.join(sorted(known))}."
        raise SettingError(f"optimizer must name a Keras optimizer, not {name!r}.{hint}")
    options = {"learning_rate": learning_rate, "global_clipnorm": clip_norm}
    if epsilon and "epsilon" in inspect.signature(known[key]).parameters:
        options["epsilon"] = epsilon
    return known[key](**options)


def rate_after(losses: Iterable[float], rate: float, factor: float, patience: int, least: float) -> float:
    """ReduceLROnPlateau, replayed over the validation losses so far, so that it has no state to save."""
    optimizer = SimpleNamespace(learning_rate=rate)
    plateau = keras.callbacks.ReduceLROnPlateau(factor=factor, patience=patience, min_lr=least, mode="min")
    plateau.set_model(SimpleNamespace(optimizer=optimizer))
    for epoch, loss in enumerate(losses):
        plateau.on_epoch_end(epoch, {"val_loss": loss})
    return float(optimizer.learning_rate)
