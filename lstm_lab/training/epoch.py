"""One pass over the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.errors import TrainingDiverged
from lstm_lab.model.targets import Targets
from lstm_lab.training.batches import Rows, shuffled_batches
from lstm_lab.training.recipe import Recipe
from lstm_lab.training.runner import Runner
from lstm_lab.training.self_training import Guesses

_SNAPSHOTS = 16  # in an epoch's average


@dataclass(frozen=True, eq=False)
class Course:
    """What stays the same in all epochs."""

    recipe: Recipe
    network: Any
    runner: Runner
    targets: Targets
    class_weights: np.ndarray
    train: Rows
    seed: int
    outside: str = ""  # a digest of what else decides the result: an encoder, or a teacher


class Passed(NamedTuple):
    loss: float
    accuracy: float
    weights: list[np.ndarray]  # the last, or with `weight_averaging` the mean over the pass


def train_epoch(
    course: Course, guesses: Guesses | None, epoch: int, on_step: Callable[[float, float], None]
) -> Passed:
    """The optimizer's rate at the call is the one that `rate_schedule` takes a share of."""
    steps, techniques, runner, network = (
        course.recipe.steps,
        course.recipe.techniques,
        course.runner,
        course.network,
    )
    texts = course.train.sequences + guesses.texts if guesses else course.train.sequences
    batches = shuffled_batches(len(texts), steps.batch_size, course.seed, epoch)
    rate, dice = float(runner.optimizer.learning_rate.numpy()), np.random.default_rng([course.seed, epoch, 1])
    last = len(batches) - 1
    averaging = techniques.weight_averaging and epoch > 1  # the first epoch's mean would be half untrained
    snapshots = range(last, -1, -max(len(batches) // _SNAPSHOTS, 1)) if averaging else [last]
    totals = np.zeros(2)
    sums: list[np.ndarray] = []
    for step, rows in enumerate(batches):
        progress = (epoch - 1 + (step + 0.5) / len(batches)) / steps.epochs
        share = steps.rate_share(progress) if steps.rate_schedule == "cosine" else 1
        batch, push = texts.take(rows), techniques.push(progress)
        if techniques.word_dropout:
            batch = batch.without(dice.random(len(batch.ids)) < techniques.word_dropout)
        distances = (push * np.sqrt(batch.lengths)).astype(np.float32) if push else None
        figures = runner.train(batch, *_wanted(course, rows, guesses), rate * share, distances)
        totals += np.multiply(figures, len(rows))
        require_finite(totals, epoch)
        if step in snapshots:
            now = [variable.numpy() for variable in network.trainable_weights]
            sums = [total + each for total, each in zip(sums, now, strict=True)] if sums else now
        on_step(*figures)
    means = {id(v): total / len(snapshots) for v, total in zip(network.trainable_weights, sums, strict=True)}
    for mean in means.values():
        require_finite(mean, epoch)
    weights = [means[id(v)] if id(v) in means else v.numpy() for v in network.weights]
    loss, accuracy = totals / len(texts)
    return Passed(float(loss), float(accuracy), weights)


def require_finite(values: np.ndarray, epoch: int) -> None:
    if not np.isfinite(values).all():
        raise TrainingDiverged(
            f"Training diverged in epoch {epoch}: its numbers overflowed. Lower learning_rate."
        )


def _wanted(course: Course, rows: np.ndarray, guesses: Guesses | None) -> tuple[np.ndarray, np.ndarray]:
    """The outputs to learn, and each row's weight. Rows past the labelled ones are the guessed ones."""
    train = course.train
    wanted = course.targets.encode(train.classes.take(rows, axis=0, mode="clip"))
    weights = train.weights.take(rows, mode="clip")
    if guesses:
        guessed = rows >= len(train)
        wanted[guessed], weights[guessed] = guesses.probabilities[rows[guessed] - len(train)], 1
    weights = weights * course.targets.loss_weights(wanted, course.class_weights)
    return course.targets.to_output(wanted), weights.astype(np.float32)
