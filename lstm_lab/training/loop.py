"""The loop over epochs: train, validate, keep the best weights, adjust the rate, stop."""

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lstm_lab.backends.optimizers import rate_after
from lstm_lab.model.targets import Measures
from lstm_lab.support.private_apis import all_layers
from lstm_lab.training.batches import Rows
from lstm_lab.training.checkpoint import Checkpoint, Progress
from lstm_lab.training.epoch import Course, require_finite, train_epoch
from lstm_lab.training.epoch_bar import ProgressBar
from lstm_lab.training.groups import Selection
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
    course: Course,
    held: Rows,
    *,
    self_training: SelfTraining | None = None,
    checkpoint_dir: Path | None = None,
    title: str | None = None,
) -> History:
    """Train, and leave the best epoch's weights in the network. Without a title there is no progress bar."""
    network, optimizer, recipe = course.network, course.runner.optimizer, course.recipe
    checkpoint, progress, epochs, monitor = None, Progress(), recipe.steps.epochs, recipe.selection.monitor
    if checkpoint_dir is not None:
        key = _run_key(course, held, self_training)
        checkpoint = Checkpoint(checkpoint_dir, key, [*network.variables, *optimizer.variables])
        progress = checkpoint.restore()
    history = progress.history

    steps = math.ceil(
        (len(course.train) + (self_training.rows if self_training else 0)) / recipe.steps.batch_size
    )
    remark = " before the linear model is blended in" if recipe.techniques.ngram_shortcut else ""
    with ProgressBar(title, epochs, steps, history, remark) as bar:
        while len(history) < epochs and not _out_of_patience(history, recipe.selection):
            started, epoch, guesses = time.perf_counter(), len(history) + 1, None
            if self_training:
                with _holding(network, progress.best_weights):
                    guesses = self_training.guesses(course.runner, epoch, epochs)
            optimizer.learning_rate = _next_rate(history, recipe.steps.learning_rate, recipe.selection)
            passed = train_epoch(course, guesses, epoch, bar.advance)
            with _holding(network, passed.weights) if recipe.techniques.weight_averaging else nullcontext():
                scores = _score(course, held, epoch) if len(held) else (math.nan,) * 3
            rate, seconds = float(f"{optimizer.learning_rate.numpy():.6g}"), time.perf_counter() - started
            figures = epoch, passed.loss, passed.accuracy, *scores, rate, seconds
            history.append(dict(zip(_COLUMNS, figures, strict=True)))
            if best_epoch(history, monitor) == epoch:
                progress.best_weights = passed.weights
            if checkpoint:
                checkpoint.write(progress)
            bar.report(history[-1])
        bar.conclude(history, best_epoch(history, monitor))
    network.set_weights(progress.best_weights)
    return history


def best_epoch(history: History, monitor: str) -> int:
    """The epoch, from 1, that validation favours. Loss breaks ties. Without validation, the last."""
    if math.isnan(history[-1]["validation_loss"]):
        return len(history)
    sign = 1 if monitor == "loss" else -1
    best = min(history, key=lambda row: (sign * row[f"validation_{monitor}"], row["validation_loss"]))
    return int(best["epoch"])


def _next_rate(history: History, first: float, selection: Selection) -> float:
    losses = [row["validation_loss"] for row in history]
    if selection.reduce_lr_patience is None or not losses or math.isnan(losses[-1]):
        return first
    plateau = selection.reduce_lr_factor, selection.reduce_lr_patience, selection.min_learning_rate
    return rate_after(losses, first, *plateau)


def _out_of_patience(history: History, selection: Selection) -> bool:
    patience = selection.early_stopping_patience
    return bool(patience and history and len(history) - best_epoch(history, selection.monitor) >= patience)


@contextmanager
def _holding(network: Any, weights: list[np.ndarray]) -> Iterator[None]:
    """Training goes on from the weights that it had before this block."""
    before = network.get_weights()
    network.set_weights(weights or before)
    yield
    network.set_weights(before)


def _score(course: Course, rows: Rows, epoch: int) -> Measures:
    probabilities = course.runner.predict(rows.sequences)
    require_finite(probabilities, epoch)
    return course.targets.measure(probabilities, rows.classes, rows.weights)


def _run_key(course: Course, held: Rows, self_training: SelfTraining | None) -> str:
    """A digest of all that decides each epoch's result, taken before training."""
    layers = [
        {name: value for name, value in layer.get_config().items() if isinstance(value, int | float | str)}
        | {"name": type(layer).__name__}  # Keras numbers names by how many layers the process has made
        for layer in all_layers(course.network)
    ]
    how = (
        course.recipe.plain(),
        course.seed,
        course.outside,
        layers,
        type(course.runner).__name__,
        version("keras"),
    )
    state, data = hashlib.sha256(repr(how).encode()), course.network.get_weights()
    for rows in (course.train, held):
        data += [rows.sequences.tokens, rows.sequences.lengths, rows.classes, rows.weights]
    if self_training:
        data += [self_training.sequences.ids, self_training.sequences.lengths]
    for array in data:
        state.update(repr(array.shape).encode() + array.tobytes())
    return state.hexdigest()
