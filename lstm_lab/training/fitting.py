"""Follows a recipe from labelled texts to a trained, calibrated model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lstm_lab.backends import own_networks
from lstm_lab.backends.building import as_arrays, build_network
from lstm_lab.backends.embeddings import add_to_table, first_embedding
from lstm_lab.backends.recognition import Unsuited, recognise
from lstm_lab.errors import SettingError
from lstm_lab.evaluation.calibration import Calibration, fit_calibration, fit_share, rows_to_fit
from lstm_lab.model.architecture import Architecture
from lstm_lab.model.kinds import NetworkModel, OwnModel
from lstm_lab.model.ngram_table import NGramTable
from lstm_lab.model.targets import Targets, log_probabilities
from lstm_lab.support.messages import announce
from lstm_lab.text import Tokenizer
from lstm_lab.training.batches import Examples, Rows
from lstm_lab.training.class_balance import class_balance
from lstm_lab.training.corpus_vectors import corpus_vectors
from lstm_lab.training.epoch import Course
from lstm_lab.training.loop import best_epoch, fit_network
from lstm_lab.training.ngram_fitting import fit_shortcut, fit_teacher
from lstm_lab.training.recipe import Recipe, guessed_rows
from lstm_lab.training.runner import ENGINE_PATH, Runner, choose_path
from lstm_lab.training.self_training import SelfTraining
from lstm_lab.training.vector_file import read_vectors

_VECTOR_SCALE = 0.5  # large against the optimizer's steps, so that training adjusts vectors and keeps them
_ROWS_TO_EARN_TRUST = 100  # in each class; from fewer, a network mostly memorises
_TEXTS_WORTH_A_NOTICE = 20_000  # with more, the wait before the progress bar is long enough to puzzle


class Fitting:
    """Making one prepares the rows and the untrained Keras `network`. `train` and then `finish` do the rest.

    Without a title, nothing is shown.
    """

    def __init__(
        self,
        recipe: Recipe,
        classes: np.ndarray,
        train: Examples,
        held: Examples,
        unlabelled: list[str],
        seed: int,
        title: str | None,
    ) -> None:
        self._recipe, self._seed, self._title, self._unlabelled = recipe, seed, title, unlabelled
        # What can be refused comes before the slow parts.
        optimizer = recipe.steps.make_optimizer()
        self._targets = Targets.of(classes, "auto" if recipe.build else recipe.architecture.output)
        weights, self._sizes = class_balance(recipe.row_use, self._targets, train, held)
        from_file = self._read(train, held)
        self._architecture: Architecture | None = recipe.architecture  # None where only Keras can compute it
        self._unsuited = ""  # and then, why
        self._width: int | None = None  # that the network needs its texts padded to
        self.network = self._build()
        self._start_vectors(from_file)
        self._path = choose_path(self.network, bool(self._architecture) and recipe.steps.engine == "auto")
        self._course = Course(
            recipe, self.network, self._runner(optimizer), self._targets, weights, self._train, seed
        )

    def train(self, checkpoint_dir: Path | None) -> dict[str, Any]:
        """Returns what there is to record about it."""
        course, self_training = self._course, None
        if count := guessed_rows(
            self._recipe.techniques.self_training, len(self._train), len(self._unlabelled)
        ):
            teacher = fit_teacher(self._train, self._targets, course.class_weights, self._seed)
            self_training = SelfTraining(
                self._unlabelled, self._unlabelled_ids, teacher, self._targets, count, self._seed
            )
        history = fit_network(
            course, self._held, self_training=self_training, checkpoint_dir=checkpoint_dir, title=self._title
        )
        return {
            "history": {
                key: [None if np.isnan(row[key]) else row[key] for row in history] for key in history[0]
            },
            "best_epoch": best_epoch(history, self._recipe.selection.monitor),
            "engine": self._path,
        }

    def finish(self, record: dict[str, Any], own_validation: bool) -> NetworkModel | OwnModel:
        """Add the shortcut and calibrate. `own_validation` says that `fit` cut the validation rows itself."""
        recipe, targets, shortcut, share = self._recipe, self._targets, None, 0.0
        held = self._held.take(rows_to_fit(len(self._held), len(targets)))
        logits = np.zeros((len(held), len(targets)))
        if recipe.techniques.ngram_shortcut or recipe.row_use.calibrate:
            logits = log_probabilities(self._course.runner.predict(held.sequences))
        temperature, offsets = self._calibration(held, logits)
        if not self._architecture:
            folded = own_networks.calibrate_output(self.network, temperature, targets.to_output(offsets))
            record = record | {"unsuited": self._unsuited}
            return OwnModel(targets, temperature if folded else 1.0, record, self._tokenizer, self._width)
        # The network keeps its own offsets, so that in a blend it is the one that it would be alone.
        own_networks.calibrate_output(self.network, 1.0, targets.to_output(offsets))
        if recipe.techniques.ngram_shortcut:
            shortcut, share, logits = self._blend(held, logits + offsets, own_validation)
            temperature, offsets = self._calibration(held, logits)
            shortcut = replace(shortcut, table=shortcut.table.shifted(targets.to_output(offsets) / share))
        network = as_arrays(self.network, self._architecture, len(self._tokenizer.vocabulary))
        if recipe.build:  # its maker gets it back as network_
            own_networks.calibrate_output(self.network, temperature, np.zeros(targets.outputs))
        return NetworkModel(targets, temperature, record, self._tokenizer, network, shortcut, share)

    def _calibration(self, held: Rows, logits: np.ndarray) -> Calibration:
        if not self._recipe.row_use.calibrate:
            return Calibration(1.0, np.zeros(len(self._targets)))
        return fit_calibration(self._targets.probabilities(logits), held.classes, held.weights, self._sizes)

    def _read(self, train: Examples, held: Examples) -> np.ndarray | None:
        """Learn the vocabulary and encode all texts. Returns the vectors that a file has for it."""
        techniques, texts, vectors = self._recipe.techniques, [*train.texts, *self._unlabelled], None
        if self._title and techniques.vectors == "corpus" and len(texts) > _TEXTS_WORTH_A_NOTICE:
            announce(f"{self._title}: first learning word vectors from {len(texts):,} texts.")
        self._tokenizer = Tokenizer(**asdict(self._recipe.text)).fit(texts)
        if techniques.vector_file:
            self._tokenizer, vectors = read_vectors(techniques.vector_file, self._tokenizer)
        self._train, self._held = train.encoded(self._tokenizer), held.encoded(self._tokenizer)
        self._unlabelled_ids = self._tokenizer.encode(self._unlabelled)
        return vectors

    def _build(self) -> Any:
        recipe, vocab_size = self._recipe, len(self._tokenizer.vocabulary)
        if not recipe.build:
            return build_network(recipe.architecture, vocab_size, self._targets, self._seed)
        network = own_networks.build_own(recipe.build, vocab_size, len(self._targets), self._seed)
        self._targets = replace(self._targets, outputs=network.outputs[0].shape[-1])
        try:
            self._architecture = recognise(network, vocab_size, self._targets)
        except Unsuited as cause:
            if recipe.techniques.ngram_shortcut:
                raise SettingError(f"ngram_shortcut needs a network for the engine, but {cause}.") from None
            self._architecture, self._width = None, own_networks.fixed_width(network, recipe.text.max_length)
            self._unsuited = str(cause)
            if recipe.steps.engine == "auto":
                announce(f"{self._title or 'The network'} runs on Keras's own layers, because {cause}.")
        return network

    def _start_vectors(self, vectors: np.ndarray | None) -> None:
        """On top of the small random start, which keeps equal vectors apart."""
        if self._recipe.techniques.vectors == "random":
            return
        embedding = first_embedding(self.network, "vectors=")
        if vectors is None:
            shape = len(self._tokenizer.vocabulary), embedding.output_dim
            vectors = corpus_vectors(self._train.sequences + self._unlabelled_ids, *shape, self._seed)
        if vectors.shape[1] != embedding.output_dim:
            raise SettingError(
                f"The file's vectors are {vectors.shape[1]} wide, and the network's {embedding.output_dim}. "
                f"Build it with Embedding(vocab_size, {vectors.shape[1]})."
            )
        add_to_table(embedding, _VECTOR_SCALE * vectors)

    def _runner(self, optimizer: Any) -> Runner:
        from lstm_lab.backends.stock import Stock

        runner: Runner
        if self._architecture and self._path == ENGINE_PATH:
            from lstm_lab.backends.bridge import Engine

            runner = Engine(self.network, self._architecture, self._targets, optimizer)
        else:
            runner = Stock(self.network, self._targets, optimizer, self._width)
        runner.optimizer.build(self.network.trainable_variables)
        return runner

    def _blend(
        self, held: Rows, recurrent: np.ndarray, own_validation: bool
    ) -> tuple[NGramTable, float, np.ndarray]:
        """The shortcut, its share, and the blend's logits on the held rows."""
        targets, weights = self._targets, self._course.class_weights
        shortcut = fit_shortcut(self._train, targets, weights, self._seed)
        counted = targets.logits_by_class(shortcut.logits(held.sequences))
        odds = 1 + _ROWS_TO_EARN_TRUST * len(targets) / len(self._train)
        share = fit_share(recurrent, counted, held.classes, held.weights, odds)
        if own_validation and len(held):  # those rows have done their job, and can now teach too
            shortcut = fit_shortcut(self._train + self._held, targets, weights, self._seed)
        return shortcut, share, (1 - share) * recurrent + share * counted
