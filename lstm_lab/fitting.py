"""Follows a recipe from labelled texts to a trained, calibrated network."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from lstm_lab.evaluation.calibration import fit_share, fit_temperature, rows_to_fit
from lstm_lab.messages import announce
from lstm_lab.models import network as networks
from lstm_lab.text import Sequences, Vectorizer
from lstm_lab.text.corpus_vectors import corpus_vectors
from lstm_lab.text.vector_file import read_vectors
from lstm_lab.training.batches import Rows
from lstm_lab.training.labels import class_weights, log_probabilities, per_class
from lstm_lab.training.loop import History, fit_network
from lstm_lab.training.ngrams import fit_shortcut, fit_teacher, ngram_logits
from lstm_lab.training.recipe import Recipe, guessed_rows
from lstm_lab.training.runner import Runner, choose_path
from lstm_lab.training.self_training import SelfTraining

Labelled = tuple[list[str], np.ndarray]  # texts and their class numbers
_VECTOR_SCALE = 0.5  # large against the optimizer's steps, so that training adjusts vectors and keeps them
_ROWS_TO_EARN_TRUST = 100  # in each class; from fewer, a network mostly memorises
_TEXTS_WORTH_A_NOTICE = 20_000  # with more, the wait before the progress bar is long enough to puzzle


class Fitting:
    """Making one prepares the rows and the untrained network. `train` and then `finish` do the rest.

    Without a title, nothing is shown.
    """

    def __init__(
        self,
        recipe: Recipe,
        train: Labelled,
        validation: Labelled,
        unlabelled: list[str],
        seed: int,
        title: str | None,
    ) -> None:
        self.recipe, self.seed, self.n_classes = recipe, seed, int(train[1].max()) + 1
        self._title, schedule = title, recipe.schedule
        self._optimizer = schedule.make_optimizer()  # first, so that a wrong name is refused at once
        count = len(train[0]) + len(unlabelled)
        if title and schedule.vectors == "corpus" and count > _TEXTS_WORTH_A_NOTICE:
            announce(f"{title}: first learning word vectors from {count:,} texts.")
        self.vectorizer = Vectorizer(**asdict(recipe.text)).fit([*train[0], *unlabelled])
        vectors = None
        if schedule.vector_file:
            self.vectorizer, vectors = read_vectors(schedule.vector_file, self.vectorizer)
        encode, vocab_size = self.vectorizer.encode, len(self.vectorizer.vocabulary)
        self._train, self._held = (Rows(encode(texts), classes) for texts, classes in (train, validation))
        self._unlabelled: Sequences = encode(unlabelled)
        self._weights = class_weights(schedule.class_weight, self._train.classes)
        if schedule.vectors == "corpus":
            texts = self._train.sequences + self._unlabelled
            vectors = corpus_vectors(texts, vocab_size, recipe.architecture.embedding_dim, self.seed)
        with networks.seeded(self.seed):
            if recipe.build:
                self.network: Any = networks.build_custom(recipe.build, vocab_size, self.n_classes)
            else:
                self.network = networks.build_network(recipe.architecture, vocab_size, self.n_classes)
        if vectors is not None:  # on top of the small random start, which keeps equal vectors apart
            self.network.get_layer("embedding").embeddings.assign_add(_VECTOR_SCALE * vectors)
        self.width = networks.fixed_width(self.network, recipe.text.max_length) if recipe.build else None
        self.path = choose_path(self.network, engine_allowed=not recipe.build and schedule.engine == "auto")

    def train(self, checkpoint_dir: Path | None) -> History:
        schedule, self_training = self.recipe.schedule, None
        if guessed := guessed_rows(schedule.self_training, len(self._train.classes), len(self._unlabelled)):
            teacher = fit_teacher(self._train, self._weights, self.seed)
            self_training = SelfTraining(self._unlabelled, teacher, guessed, self.seed)
        weights = self._weights if schedule.class_weight else None
        self._runner = Runner(self.network, self.path, self._optimizer, self.width, weights)
        return fit_network(
            self._runner,
            schedule,
            self._train,
            self._held if len(self._held.classes) else None,
            self.seed,
            self_training=self_training,
            checkpoint_dir=checkpoint_dir,
            title=self._title,
        )

    def finish(self, own_validation: bool) -> tuple[float, float]:
        """Add the shortcut and calibrate. Returns the shortcut's share and the temperature.

        Validation rows that were cut from the training data (`own_validation`) have then done their job,
        and the shortcut learns from them too.
        """
        schedule, share = self.recipe.schedule, 0.0
        if not schedule.ngram_shortcut and not schedule.calibrate:
            return share, 1.0
        rows = rows_to_fit(len(self._held.classes), self.n_classes)
        texts, classes = self._held.sequences.take(rows), self._held.classes[rows]
        probabilities = self._runner.predict(texts)
        if schedule.ngram_shortcut:
            shortcut = fit_shortcut(self._train, self._weights, self.seed)
            recurrent, counted = log_probabilities(probabilities), per_class(ngram_logits(shortcut, texts))
            rows_per_class = len(self._train.classes) / self.n_classes
            share = fit_share(recurrent, counted, classes, odds=1 + _ROWS_TO_EARN_TRUST / rows_per_class)
            probabilities = softmax((1 - share) * recurrent + share * counted, axis=1)
            if own_validation and len(rows):
                sequences = self._train.sequences + self._held.sequences
                everything = Rows(sequences, np.concatenate([self._train.classes, self._held.classes]))
                shortcut = fit_shortcut(everything, self._weights, self.seed)
            with networks.seeded(self.seed):
                self.network = networks.add_shortcut(self.network, shortcut, share)
        temperature = fit_temperature(probabilities, classes) if schedule.calibrate else 1.0
        return share, temperature if networks.divide_logits(self.network, temperature) else 1.0
