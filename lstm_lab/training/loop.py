"""The loop over epochs: train, validate, keep the best weights, adjust the rate, stop."""

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from lstm_lab.runtime import load_keras
from lstm_lab.training.batches import Rows
from lstm_lab.training.checkpoint import Checkpoint, Progress
from lstm_lab.training.epoch import require_finite, train_epoch
from lstm_lab.training.labels import log_probabilities
from lstm_lab.training.progress import ProgressBar
from lstm_lab.training.runner import Runner
from lstm_lab.training.schedule import Schedule
from lstm_lab.training.self_training import SelfTraining

History = list[dict[str, float]]
_COLUMNS = (
    "epoch",
    "loss",
    "accuracy",
    "validation_loss",
    "validation_accuracy",
    "validation_macro_f1",
    "learning_rate",
    "seconds",
)


def fit_network(
    runner: Runner,
    schedule: Schedule,
    train: Rows,
    validation: Rows | None,
    seed: int,
    *,
    self_training: SelfTraining | None = None,
    checkpoint_dir: Path | None = None,
    title: str | None = None,
) -> History:
    """Train, and leave the best epoch's weights in the network. Without a title there is no progress bar."""
    network, optimizer = runner.network, runner.optimizer
    checkpoint, progress = None, Progress()
    if checkpoint_dir is not None:
        unlabelled = [Rows(self_training.texts, np.empty(0))] if self_training else []
        key = _run_key(runner, schedule, [train, validation or train, *unlabelled], seed)
        checkpoint = Checkpoint(checkpoint_dir, key, [*network.variables, *optimizer.variables])
        progress = checkpoint.restore()
    history = progress.history

    steps = math.ceil(
        (len(train.classes) + (self_training.rows if self_training else 0)) / schedule.batch_size
    )
    remark = " before the n-gram shortcut" if schedule.ngram_shortcut else ""
    with ProgressBar(title, schedule.epochs, steps, len(history), remark) as bar:
        while len(history) < schedule.epochs and not _out_of_patience(history, schedule):
            started, epoch, guesses = time.perf_counter(), len(history) + 1, None
            if self_training:
                with _holding(network, progress.best_weights):
                    guesses = self_training.guesses(runner, epoch, schedule.epochs)
            optimizer.learning_rate = learning_rate(history, schedule)
            passed = train_epoch(runner, schedule, train, guesses, seed, epoch, bar.advance)
            with _holding(network, passed.weights) if schedule.weight_averaging else nullcontext():
                scores = _score(runner, validation, epoch) if validation else (math.nan,) * 3
            rate, seconds = float(f"{optimizer.learning_rate.numpy():.6g}"), time.perf_counter() - started
            figures = epoch, passed.loss, passed.accuracy, *scores, rate, seconds
            history.append(dict(zip(_COLUMNS, figures, strict=True)))
            if best_epoch(history, schedule.monitor) == epoch:
                progress.best_weights = passed.weights
            if checkpoint:
                checkpoint.write(progress)
            bar.report(history[-1])
        bar.conclude(history, best_epoch(history, schedule.monitor))
    network.set_weights(progress.best_weights)
    return history


def best_epoch(history: History, monitor: str) -> int:
    """The epoch, from 1, that validation favours. Loss breaks ties. Without validation, the last."""
    if math.isnan(history[-1]["validation_loss"]):
        return len(history)
    sign = 1 if monitor == "loss" else -1
    best = min(history, key=lambda row: (sign * row[f"validation_{monitor}"], row["validation_loss"]))
    return int(best["epoch"])


def learning_rate(history: History, schedule: Schedule) -> float:
    """The next epoch's rate. Keras's callback is replayed over the history, so it has no state to save."""
    if schedule.reduce_lr_patience is None or not history or math.isnan(history[-1]["validation_loss"]):
        return schedule.learning_rate
    optimizer = SimpleNamespace(learning_rate=schedule.learning_rate)
    plateau = load_keras().callbacks.ReduceLROnPlateau(
        factor=schedule.reduce_lr_factor,
        patience=schedule.reduce_lr_patience,
        min_lr=schedule.min_learning_rate,
        mode="min",
    )
    plateau.set_model(SimpleNamespace(optimizer=optimizer))
    for epoch, row in enumerate(history):
        plateau.on_epoch_end(epoch, {"val_loss": row["validation_loss"]})
    return float(optimizer.learning_rate)


def _out_of_patience(history: History, schedule: Schedule) -> bool:
    patience = schedule.early_stopping_patience
    return bool(patience and history and len(history) - best_epoch(history, schedule.monitor) >= patience)


@contextmanager
def _holding(network: Any, weights: list[np.ndarray]) -> Iterator[None]:
    """Training goes on from the weights that it had before this block."""
    before = network.get_weights()
    network.set_weights(weights or before)
    yield
    network.set_weights(before)


def _score(runner: Runner, rows: Rows, epoch: int) -> tuple[float, float, float]:
    probabilities = runner.predict(rows.sequences)
    require_finite(probabilities, epoch)
    of_truth = probabilities[np.arange(len(probabilities)), rows.classes] * (rows.classes >= 0)
    loss = -log_probabilities(of_truth).mean()
    predicted = probabilities.argmax(1)
    macro_f1 = f1_score(rows.classes, predicted, average="macro", zero_division=0)
    return float(loss), float((predicted == rows.classes).mean()), float(macro_f1)


def _run_key(runner: Runner, schedule: Schedule, splits: list[Rows], seed: int) -> str:
    """A digest of all that decides each epoch's result, taken before training."""
    layers = [
        {name: value for name, value in layer.get_config().items() if isinstance(value, int | float | str)}
        | {"name": type(layer).__name__}  # Keras numbers names by how many layers the process has made
        for layer in runner.network._flatten_layers()
    ]
    state = hashlib.sha256(repr((schedule, seed, layers, runner.path, load_keras().__version__)).encode())
    data = [array for rows in splits for array in (rows.sequences.ids, rows.sequences.lengths, rows.classes)]
    for array in (*data, *runner.network.get_weights()):
        state.update(repr(array.shape).encode() + array.tobytes())
    return state.hexdigest()
