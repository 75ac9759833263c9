"""The scikit-learn estimator: raw strings in, labels and probabilities out."""

import os
import secrets
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from lstm_lab import checks
from lstm_lab.data.keys import without_twins
from lstm_lab.errors import DataError, SettingError, StorageError
from lstm_lab.estimator import Folder, TextModel, split_rows
from lstm_lab.models import folder as model_folder
from lstm_lab.models.export import write_export
from lstm_lab.text import TextSettings, Vectorizer, as_texts
from lstm_lab.training import labels as labelling
from lstm_lab.training.recipe import AUTO, PRESETS, Recipe

if TYPE_CHECKING:
    from lstm_lab.training.runner import Runner


class TextClassifier(TextModel):
    """A recurrent network that learns from raw strings and two or more labels of any kind.

    >>> model = TextClassifier(epochs=3).fit(texts, labels)
    >>> model.predict(["A fine film."])

    Settings that are "auto" follow the size of the data. docs/api.md says more about each.

    Text
        lowercase, strip_tags, strip_urls, strip_punctuation, strip_digits: the cleaning. Punctuation and
            emoji that are kept become tokens of their own.
        tokens: "word", "piece" (of a word, four characters long), "char" or "char_ngram" (of `ngram_size`).
        vocab_size: the most ids, counting padding and the unknown token.
        keep_unknown: whether tokens outside the vocabulary become the unknown token, or are dropped.
        max_length, keep: longer texts keep this many tokens of their "start", their "end" or "both".
    Network
        cell: "lstm", "gru" or "rnn". units: each layer's width. bidirectional: also read backwards.
        pooling: "last", "max" or "mean" of the top layer's states. embedding_dim: a token vector's width.
        embedding_dropout: on each token's vector. input_dropout, recurrent_dropout: Keras's `dropout` and
            `recurrent_dropout` in each recurrent layer. dropout: before each dense layer.
        dense_units: widths of ReLU layers before the output.
        output: "sigmoid" (binary cross-entropy), "softmax" (categorical), or "auto" by the class count.
        build: instead of these, a function (vocab_size, n_classes) → Keras model from ids to probabilities.
    Techniques
        vectors: token vectors start from the "corpus", at "random", or from a GloVe, word2vec or fastText
            text file. word_dropout: the share of tokens that each training step leaves out.
        adversarial: how far each step first moves the token vectors, in the direction of most loss.
        weight_averaging: an epoch's result is the mean of the weights that it went through.
        self_training: unlabelled texts in each epoch, with guessed labels, for each labelled one.
        ngram_shortcut: blend in a linear model of tokens and token pairs, as far as validation favours it.
    Training
        optimizer: any Keras optimizer's name. learning_rate, epsilon, batch_size, epochs: as in Keras.
        rate_schedule: "cosine" warms up and then falls to zero, or "constant". clip_norm: on all gradients.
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
    figures are running means with dropout on), best_epoch_ (from 1), engine_ (the path taken),
    fitted_settings_ (with what each "auto" became), shortcut_share_, and temperature_ (what calibration
    divided the logits by).
    """

    def __init__(
        self,
        *,
        cell: str = "lstm",
        units: int | Sequence[int] = (64,),
        bidirectional: bool = True,
        pooling: str = "max",
        embedding_dim: int | str = AUTO,
        embedding_dropout: float = 0.0,
        input_dropout: float | str = AUTO,
        recurrent_dropout: float = 0.0,
        dense_units: int | Sequence[int] = (),
        dropout: float = 0.3,
        output: str = "auto",
        build: Callable[[int, int], Any] | None = None,
        lowercase: bool = TextSettings.lowercase,
        strip_tags: bool = TextSettings.strip_tags,
        strip_urls: bool = TextSettings.strip_urls,
        strip_punctuation: bool = TextSettings.strip_punctuation,
        strip_digits: bool = TextSettings.strip_digits,
        tokens: str = AUTO,
        ngram_size: int = TextSettings.ngram_size,
        vocab_size: int = 40_000,
        keep_unknown: bool = TextSettings.keep_unknown,
        max_length: int | None = 600,
        keep: str = "both",
        vectors: Folder = AUTO,
        word_dropout: float = 0.1,
        adversarial: float | str = AUTO,
        weight_averaging: bool = True,
        self_training: float | str = AUTO,
        ngram_shortcut: bool | str = AUTO,
        optimizer: str = "adam",
        learning_rate: float | str = AUTO,
        rate_schedule: str = "cosine",
        epsilon: float | str | None = AUTO,
        clip_norm: float | None = 1.0,
        batch_size: int | str = AUTO,
        epochs: int | str = AUTO,
        validation_fraction: float = 0.1,
        monitor: str = "loss",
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

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """A named recipe. "thorough" is one recurrent network, trained long; give it unlabelled texts."""
        if name not in PRESETS:
            raise SettingError(f"The presets are {', '.join(map(repr, PRESETS))}; not {name!r}.")
        checks.known_names(changes, sorted(cls().get_params()), cls.__name__)
        return cls(**PRESETS[name] | changes)

    def check_settings(self, n_classes: int = 2) -> None:
        """Refuse now the settings that `fit` would refuse later."""
        self._seed()
        recipe = Recipe.sized(vars(self))
        recipe.architecture.output_units(n_classes)
        recipe.schedule.make_optimizer()

    def reads_unlabelled(self) -> bool:
        """Whether these settings have a use for unlabelled texts."""
        return bool(self.self_training) or self.vectors != "random"

    def fit(
        self,
        texts: Any,
        labels: Any,
        validation_data: tuple[Any, Any] | None = None,
        checkpoint_dir: Folder | None = None,
        title: str | None = None,
        unlabelled: Any = (),
    ) -> Self:
        """Train, and keep the best epoch on `validation_data` (texts, labels) or a held-out share.

        `unlabelled` texts of the same kind serve the vocabulary, `vectors` and `self_training`.
        With `checkpoint_dir`, the same call after an interruption continues from the last finished epoch.
        `title` labels the progress bar.
        """
        Recipe.sized(vars(self))  # refuses bad settings before the texts are read
        seed = self._seed()
        classes, (train, validation) = split_rows(
            texts, labels, validation_data, self.validation_fraction, seed
        )
        unlabelled = _unlabelled_texts(unlabelled)
        unlabelled = without_twins(unlabelled, validation[0]) if self.reads_unlabelled() else []
        recipe = Recipe.sized(vars(self), train[0], len(unlabelled))

        from lstm_lab.fitting import Fitting
        from lstm_lab.training.loop import best_epoch

        title = (title or "Training") if self.verbose else None
        fitting = Fitting(recipe, train, validation, unlabelled, seed, title)
        history = fitting.train(None if checkpoint_dir is None else Path(checkpoint_dir))
        self.shortcut_share_, self.temperature_ = fitting.finish(own_validation=validation_data is None)
        self.__dict__.pop("_runner", None)
        self.classes_, self.vectorizer_, self.network_ = classes, fitting.vectorizer, fitting.network
        self.padded_width_, self.engine_, self.source_ = fitting.width, fitting.path, {}
        self.history_, self.best_epoch_ = pd.DataFrame(history), best_epoch(history, self.monitor)
        self.fitted_settings_ = recipe.plain() | {"random_state": seed, "verbose": bool(self.verbose)}
        self.automatic_ = list(recipe.automatic)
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
            "automatic": self.automatic_,
            "classes": labelling.classes_to_json(self.classes_),
            "source": self.source_,
            "engine": self.engine_,
            "best_epoch": self.best_epoch_,
            "temperature": self.temperature_,
            "shortcut_share": self.shortcut_share_,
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
        given = settings | dict.fromkeys(saved["automatic"], AUTO)
        model = cls(**given | {"build": _unsaved_builder if settings["build"] else None})
        model.network_ = model_folder.read_network(folder, saved)
        text = {field.name: settings[field.name] for field in fields(TextSettings)}
        model.vectorizer_ = Vectorizer(saved["vocabulary"], **text)
        model.classes_, model.fitted_settings_ = labelling.classes_from_json(saved["classes"]), settings
        model.history_ = pd.DataFrame(saved["history"], dtype=float).astype({"epoch": int})
        model.engine_, model.best_epoch_ = saved["engine"], saved["best_epoch"]
        model.padded_width_, model.temperature_ = saved["padded_width"], saved["temperature"]
        model.source_, model.automatic_ = saved["source"], saved["automatic"]
        model.shortcut_share_ = saved["shortcut_share"]
        return model

    @cached_property
    def _runner(self) -> "Runner":
        from lstm_lab.models.network import keep_masks
        from lstm_lab.training.runner import Runner, choose_path

        allowed = not self.fitted_settings_["build"] and self.engine == "auto"
        return Runner(
            keep_masks(self.network_), choose_path(self.network_, allowed), width=self.padded_width_
        )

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

    def set_params(self, **settings: Any) -> Self:
        self.__dict__.pop("_runner", None)  # `engine` may change
        return super().set_params(**settings)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_runner"}


def _unlabelled_texts(given: Any) -> list[str]:
    if isinstance(given, str | os.PathLike):
        raise DataError(
            "unlabelled takes a list of texts. To read a file, use lstm_lab.load(…, unlabelled=path)."
        )
    try:
        return as_texts(() if given is None else given)
    except DataError as error:
        raise DataError(f"In unlabelled: {error}") from error


def _unsaved_builder(vocab_size: int, n_classes: int) -> NoReturn:
    raise SettingError("A saved model does not hold its build function. Set build= again to retrain it.")
