"""The scikit-learn estimator: raw strings in, labels and probabilities out."""

import secrets
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from lstm_lab.errors import SettingError, StorageError
from lstm_lab.estimator import Folder, TextModel, split_rows
from lstm_lab.evaluation.calibration import fit_temperature, rows_to_fit
from lstm_lab.models import folder as model_folder
from lstm_lab.models.architecture import Architecture
from lstm_lab.models.export import write_export
from lstm_lab.text import TextSettings, Vectorizer
from lstm_lab.training import labels as labelling
from lstm_lab.training.schedule import Schedule

if TYPE_CHECKING:
    from lstm_lab.training.runner import Runner

Settings = TypeVar("Settings", TextSettings, Architecture, Schedule)


class TextClassifier(TextModel):
    """A recurrent network that learns from raw strings and two or more labels of any kind.

    >>> model = TextClassifier(epochs=3).fit(texts, labels)
    >>> model.predict(["A fine film."])

    Text
        lowercase, strip_tags, strip_urls, strip_punctuation, strip_digits: the cleaning. Punctuation and
            emoji that are kept become tokens of their own.
        tokens: "word", "char" or "char_ngram", the last of `ngram_size` characters.
        vocab_size: the most ids, counting padding and the unknown token.
        keep_unknown: whether tokens outside the vocabulary become the unknown token, or are dropped.
        max_length, keep: longer texts keep this many tokens of their "start" or "end". None keeps all.
    Network
        cell: "lstm", "gru" or "rnn". units: each layer's width. bidirectional: also read backwards.
        pooling: "last", "max" or "mean" of the top layer's states. embedding_dim: a token vector's width.
        embedding_dropout: on each token's vector. input_dropout, recurrent_dropout: Keras's `dropout` and
            `recurrent_dropout` in each recurrent layer. dropout: before each dense layer.
        dense_units: widths of ReLU layers before the output.
        output: "sigmoid" (binary cross-entropy), "softmax" (categorical), or "auto" by the class count.
        build: instead of these, a function (vocab_size, n_classes) → Keras model from ids to probabilities.
    Training
        optimizer: any Keras optimizer's name. learning_rate, batch_size, epochs: as in Keras.
        validation_fraction: the share held out when `fit` gets no validation data. 0 keeps the last epoch.
        monitor: the validation "accuracy", "macro_f1" or "loss" chooses the epoch that is kept.
        class_weight: rows count in the loss by 1 / their class's size ("balanced"), by the square root of
            that ("sqrt"), or equally (None).
        calibrate: scale the logits so that confidence matches accuracy on the validation rows.
        early_stopping_patience: stop after this many epochs without a better one.
        reduce_lr_patience, reduce_lr_factor, min_learning_rate: `ReduceLROnPlateau` on validation loss.
        engine: "auto" uses the CPU engine unless there is a GPU; "keras" always uses the stock layers.
        random_state: the seed; None draws a new one. verbose: show a progress bar.

    After `fit`: classes_, vectorizer_, network_ (the Keras model), history_ (a row per epoch; its training
    figures are running means with dropout on), best_epoch_ (from 1), engine_ (the path taken), and
    temperature_ (what calibration divided the logits by).
    """

    def __init__(
        self,
        *,
        cell: str = "lstm",
        units: int | Sequence[int] = (64,),
        bidirectional: bool = True,
        pooling: str = "max",
        embedding_dim: int = 64,
        embedding_dropout: float = 0.0,
        input_dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        dense_units: int | Sequence[int] = (),
        dropout: float = 0.0,
        output: str = "auto",
        build: Callable[[int, int], Any] | None = None,
        lowercase: bool = TextSettings.lowercase,
        strip_tags: bool = TextSettings.strip_tags,
        strip_urls: bool = TextSettings.strip_urls,
        strip_punctuation: bool = TextSettings.strip_punctuation,
        strip_digits: bool = TextSettings.strip_digits,
        tokens: str = TextSettings.tokens,
        ngram_size: int = TextSettings.ngram_size,
        vocab_size: int = TextSettings.vocab_size,
        keep_unknown: bool = TextSettings.keep_unknown,
        max_length: int | None = TextSettings.max_length,
        keep: str = TextSettings.keep,
        optimizer: str = "adam",
        learning_rate: float = 3e-3,
        batch_size: int = 32,
        epochs: int = 5,
        validation_fraction: float = 0.1,
        monitor: str = "accuracy",
        early_stopping_patience: int | None = None,
        reduce_lr_patience: int | None = None,
        reduce_lr_factor: float = 0.5,
        min_learning_rate: float = 1e-6,
        class_weight: str | None = "sqrt",
        calibrate: bool = True,
        engine: str = "auto",
        random_state: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    if TYPE_CHECKING:

        def __getattr__(self, setting: str) -> Any: ...

    def check_settings(self, n_classes: int = 2) -> None:
        """Refuse now the settings that `fit` would refuse later."""
        if self.build is not None and not callable(self.build):
            raise SettingError(f"build must be a Python function, not {self.build!r}.")
        self._seed()
        self._settings(TextSettings)
        self._settings(Architecture).output_units(n_classes)
        self._settings(Schedule).make_optimizer()

    def fit(
        self,
        texts: Any,
        labels: Any,
        validation_data: tuple[Any, Any] | None = None,
        checkpoint_dir: Folder | None = None,
        title: str | None = None,
    ) -> Self:
        """Train, and keep the best epoch on `validation_data` (texts, labels) or a held-out share.

        With `checkpoint_dir`, the same call after an interruption continues from the last finished epoch.
        `title` labels the progress bar.
        """
        text_settings, architecture = self._settings(TextSettings), self._settings(Architecture)
        schedule = self._settings(Schedule)
        seed = self._seed()
        classes, (train, validation) = split_rows(
            texts, labels, validation_data, self.validation_fraction, seed
        )

        from lstm_lab.models import network as networks
        from lstm_lab.training.loop import Rows, best_epoch, fit_network
        from lstm_lab.training.runner import Runner, choose_path

        optimizer = schedule.make_optimizer()
        vectorizer = Vectorizer(**asdict(text_settings)).fit(train[0])
        train_rows, validation_rows = (Rows(vectorizer.encode(rows), of) for rows, of in (train, validation))
        with networks.seeded(seed):
            if self.build is None:
                network = networks.build_network(architecture, len(vectorizer.vocabulary), len(classes))
            else:
                network = networks.build_custom(self.build, len(vectorizer.vocabulary), len(classes))
        width = None if self.build is None else self._fixed_width(network)
        path = choose_path(network, engine_allowed=self.build is None and self.engine == "auto")
        weights = (
            labelling.class_weights(self.class_weight, train_rows.classes) if self.class_weight else None
        )
        runner = Runner(network, path, optimizer, width, weights)
        history = fit_network(
            runner,
            schedule,
            train_rows,
            validation_rows if validation[0] else None,
            seed,
            checkpoint_dir=None if checkpoint_dir is None else Path(checkpoint_dir),
            title=(title or "Training") if self.verbose else None,
        )
        self.temperature_ = 1.0
        if self.calibrate:
            rows = rows_to_fit(len(validation[0]), len(classes))
            temperature = fit_temperature(
                runner.predict(validation_rows.sequences.take(rows)), validation_rows.classes[rows]
            )
            self.temperature_ = temperature if networks.divide_logits(network, temperature) else 1.0
        self.__dict__.pop("_runner", None)
        self.classes_, self.vectorizer_, self.network_ = classes, vectorizer, network
        self.padded_width_, self.source_ = width, {}
        self.history_, self.best_epoch_ = pd.DataFrame(history), best_epoch(history, schedule.monitor)
        self.engine_, self.fitted_settings_ = path, self._plain_settings() | {"random_state": seed}
        return self

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        check_is_fitted(self, "network_")
        return self._runner.predict(self.vectorizer_.encode(texts))

    def save(self, folder: Folder, *, overwrite: bool = False) -> None:
        """Write the network, vocabulary, labels, settings and history. Other files in `folder` are left."""
        check_is_fitted(self, "network_")
        if "__lambda__" in self.network_.to_json():
            raise StorageError(
                "A network with a Python lambda cannot be saved safely. Use keras.ops or a layer."
            )
        history = self.history_.astype(object).where(self.history_.notna(), None)
        description = {
            "settings": self.fitted_settings_,
            "classes": labelling.classes_to_json(self.classes_),
            "source": self.source_,
            "engine": self.engine_,
            "best_epoch": self.best_epoch_,
            "temperature": self.temperature_,
            "padded_width": self.padded_width_,
            "history": history.to_dict("list"),
            "vocabulary": self.vectorizer_.vocabulary,
        }
        model_folder.write_model(
            Path(folder).expanduser(), "network", self.network_.save, description, overwrite
        )

    def export(self, folder: Folder, *, overwrite: bool = False) -> None:
        """Write a SavedModel that takes raw strings and needs only TensorFlow."""
        check_is_fitted(self, "network_")
        from lstm_lab.models.network import keep_masks

        network, names = keep_masks(self.network_), [str(label) for label in self.classes_]
        write_export(
            Path(folder).expanduser(), network, self.vectorizer_, names, self.padded_width_, overwrite
        )

    @classmethod
    def load(cls, folder: Folder) -> Self:
        """Open what `save` wrote. No code from the folder runs."""
        folder = Path(folder).expanduser()
        saved = model_folder.read_description(folder, "network")
        settings = saved["settings"]
        settings |= {name: tuple(settings[name]) for name in ("units", "dense_units")}
        model = cls(**settings | {"build": _unsaved_builder if settings["build"] else None})
        model.network_ = model_folder.read_network(folder, saved)
        model.vectorizer_ = Vectorizer(saved["vocabulary"], **asdict(model._settings(TextSettings)))
        model.classes_, model.fitted_settings_ = labelling.classes_from_json(saved["classes"]), settings
        model.history_ = pd.DataFrame(saved["history"], dtype=float).astype({"epoch": int})
        model.engine_, model.best_epoch_ = saved["engine"], saved["best_epoch"]
        model.padded_width_, model.temperature_ = saved["padded_width"], saved["temperature"]
        model.source_ = saved["source"]
        return model

    @cached_property
    def _runner(self) -> "Runner":
        from lstm_lab.models.network import keep_masks
        from lstm_lab.training.runner import Runner, choose_path

        allowed = not self.fitted_settings_["build"] and self.engine == "auto"
        return Runner(
            keep_masks(self.network_), choose_path(self.network_, allowed), width=self.padded_width_
        )

    def _settings(self, kind: type[Settings]) -> Settings:
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _plain_settings(self) -> dict[str, Any]:
        return {
            **asdict(self._settings(Architecture)),
            **asdict(self._settings(TextSettings)),
            **asdict(self._settings(Schedule)),
            "build": self.build is not None,
            "verbose": bool(self.verbose),
        }

    def _seed(self) -> int:
        if self.random_state is None:
            return secrets.randbits(32)
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        if not isinstance(self.random_state, Integral) or not 0 <= int(self.random_state) < 2**32:
            raise SettingError(
                f"random_state must be a whole number from 0, or None, not {self.random_state!r}."
            )
        return int(self.random_state)

    def _fixed_width(self, network: Any) -> int | None:
        """A network that reads padding gets the same amount always, or a score would depend on its batch."""
        from lstm_lab.models.network import reads_padding

        if not reads_padding(network):
            return None
        width = network.inputs[0].shape[1] or self.max_length
        if self.max_length is None or self.max_length > width:
            raise SettingError(
                f"The network from build takes {width} tokens: set max_length={width}."
                if width
                else "The network from build reads padding: embed with mask_zero=True, or set max_length."
            )
        if not network.inputs[0].shape[1]:
            warnings.warn(
                f"The network from build reads padding, so every text is padded to {width} tokens. "
                "Recurrent and average-pooling layers skip it if the Embedding has mask_zero=True.",
                stacklevel=3,
            )
        return width

    def set_params(self, **settings: Any) -> Self:
        self.__dict__.pop("_runner", None)  # `engine` may change
        return super().set_params(**settings)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_runner"}


def _unsaved_builder(vocab_size: int, n_classes: int) -> NoReturn:
    raise SettingError("A saved model does not hold its build function. Set build= again to retrain it.")
