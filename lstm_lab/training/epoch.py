"""One pass over the training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lstm_lab.errors import TrainingDiverged
from lstm_lab.training.batches import Rows, shuffled_batches
from lstm_lab.training.runner import Runner
from lstm_lab.training.schedule import Schedule
from lstm_lab.training.self_training import Guesses

_SNAPSHOTS = 16  # in an epoch's average


class Passed(NamedTuple):
    loss: float
    accuracy: float
    weights: list[np.ndarray]  # the last, or with `weight_averaging` the mean over the pass


def train_epoch(
    runner: Runner,
    schedule: Schedule,
    train: Rows,
    guesses: Guesses | None,
    seed: int,
    epoch: int,
    on_step: Callable[[], None],
) -> Passed:
    """The optimizer's rate at the call is the one that `rate_schedule` takes a share of."""
    texts = train.sequences + guesses.texts if guesses else train.sequences
    batches = shuffled_batches(len(texts), schedule.batch_size, seed, epoch)
    rate, dice = float(runner.optimizer.learning_rate.numpy()), np.random.default_rng([seed, epoch, 1])
    last = len(batches) - 1
    averaging = schedule.weight_averaging and epoch > 1  # the first epoch's mean would be half untrained
    snapshots = range(last, -1, -max(len(batches) // _SNAPSHOTS, 1)) if averaging else [last]
    totals = np.zeros(2)
    sums: list[np.ndarray] = []
    for step, rows in enumerate(batches):
        progress = (epoch - 1 + (step + 0.5) / len(batches)) / schedule.epochs
        if schedule.rate_schedule == "cosine":
            runner.optimizer.learning_rate = rate * schedule.rate_share(progress)
        batch = texts.take(rows)
        if schedule.word_dropout:
            batch = batch.without(dice.random(len(batch.ids)) < schedule.word_dropout)
        targets = _targets(rows, train.classes, guesses, runner.n_classes)
        totals += np.multiply(runner.train(batch, targets, schedule.push(progress)), len(rows))
        require_finite(totals, epoch)
        if step in snapshots:
            now = [variable.numpy() for variable in runner.network.trainable_weights]
            sums = [total + each for total, each in zip(sums, now, strict=True)] if sums else now
        on_step()
    means = {
        id(v): total / len(snapshots) for v, total in zip(runner.network.trainable_weights, sums, strict=True)
    }
    for mean in means.values():
        require_finite(mean, epoch)
    weights = [means[id(v)] if id(v) in means else v.numpy() for v in runner.network.weights]
    loss, accuracy = totals / len(texts)
    return Passed(float(loss), float(accuracy), weights)


def require_finite(values: np.ndarray, epoch: int) -> None:
    if not np.isfinite(values).all():
        raise TrainingDiverged(
            f"Training diverged in epoch {epoch}: its numbers overflowed. Lower learning_rate."
        )


def _targets(rows: np.ndarray, classes: np.ndarray, guesses: Guesses | None, n_classes: int) -> np.ndarray:
    """[rows, classes] probabilities. Rows past the labelled ones are the guessed ones."""
    targets = (classes.take(rows, mode="clip")[:, None] == np.arange(n_classes)).astype(np.float32)
    if guesses:
        guessed = rows >= len(classes)
        targets[guessed] = guesses.probabilities[rows[guessed] - len(classes)]
    return targets
