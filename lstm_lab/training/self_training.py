"""Guesses labels for unlabelled texts, so that the network can learn from them too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstm_lab.model.targets import Targets
from lstm_lab.text import Sequences
from lstm_lab.training.runner import Runner

_TEACHER_ALONE = 0.25  # the share of training before the network's own opinion counts
_VOICES = (0.5, 0.7)  # of the teacher's logits and the network's, which soft labels keep timid

# From raw texts, and the same texts as the student's ids, to [rows, outputs] logits. It may read either.
Teacher = Callable[[list[str], Sequences], np.ndarray]


class Guesses(NamedTuple):
    texts: Sequences
    probabilities: np.ndarray  # [rows, classes]


@dataclass(frozen=True, eq=False)
class SelfTraining:
    """Each epoch takes the next `rows` of the texts, in an order that the seed fixes."""

    texts: list[str]
    sequences: Sequences
    teacher: Teacher
    targets: Targets
    rows: int
    seed: int
    trusted: bool = False  # whether the teacher knows better than the network ever will

    def guesses(self, runner: Runner, epoch: int, epochs: int) -> Guesses:
        """That epoch's texts, and their class probabilities by the teacher and, later on, the network."""
        order = np.random.default_rng(self.seed).permutation(len(self.texts))
        chosen = order.take(range((epoch - 1) * self.rows, epoch * self.rows), mode="wrap")
        sequences = self.sequences.take(chosen)
        logits = self.targets.logits_by_class(self.teacher([self.texts[row] for row in chosen], sequences))
        if epoch - 1 >= _TEACHER_ALONE * epochs and not self.trusted:
            logits = _VOICES[0] * logits + _VOICES[1] * self.targets.logits_of(runner.predict(sequences))
        return Guesses(sequences, self.targets.probabilities(logits).astype(np.float32))
