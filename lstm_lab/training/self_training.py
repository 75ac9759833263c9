"""Guesses labels for unlabelled texts, so that the network can learn from them too."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lstm_lab.models.ngrams import NGramModel
from lstm_lab.text import Sequences
from lstm_lab.training.labels import log_probabilities, per_class
from lstm_lab.training.ngrams import ngram_logits
from lstm_lab.training.runner import Runner

_TEACHER_ALONE = 0.25  # the share of training before the network's own opinion counts
_VOICES = (0.5, 0.7)  # of the teacher's logits and the network's, which soft labels keep timid


class Guesses(NamedTuple):
    texts: Sequences
    probabilities: np.ndarray  # [rows, classes]


@dataclass(frozen=True, eq=False)
class SelfTraining:
    """Each epoch takes the next `rows` of the texts, in an order that the seed fixes."""

    texts: Sequences
    teacher: NGramModel
    rows: int
    seed: int

    def guesses(self, runner: Runner, epoch: int, epochs: int) -> Guesses:
        """That epoch's texts, and their class probabilities by the teacher and, later on, the network."""
        order = np.random.default_rng(self.seed).permutation(len(self.texts))
        texts = self.texts.take(order.take(range((epoch - 1) * self.rows, epoch * self.rows), mode="wrap"))
        logits = per_class(ngram_logits(self.teacher, texts))
        if epoch - 1 >= _TEACHER_ALONE * epochs:
            logits = _VOICES[0] * logits + _VOICES[1] * log_probabilities(runner.predict(texts))
        return Guesses(texts, softmax(logits, axis=1).astype(np.float32))
