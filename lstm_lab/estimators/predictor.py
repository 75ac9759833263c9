"""Uses a trained model. Importing scikit-learn takes a second, so the commands do without the estimators."""

import os
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from zipfile import ZipFile

import numpy as np

from lstm_lab import runtime
from lstm_lab.errors import DataError, LabError, SettingError
from lstm_lab.evaluation.answers import Answers, as_answers
from lstm_lab.evaluation.blends import Blend
from lstm_lab.evaluation.effects import MOST_ENCODED_WORDS, MOST_WORDS, Explanation, word_effects
from lstm_lab.evaluation.handover import Handover
from lstm_lab.model.folder import read_model, write_model
from lstm_lab.model.kinds import BaselineModel, Model, NetworkModel, OwnModel, Partners
from lstm_lab.model.ngram_table import NGramTable
from lstm_lab.text import as_texts

if TYPE_CHECKING:
    from lstm_lab.backends.stock import Stock

Folder = str | os.PathLike[str]
ExportFormat = Literal["savedmodel", "onnx"]


class Predictor:
    """`model_` is the trained model as plain data. Keras loads only for a model that cannot do without it."""

    model_: Model

    @classmethod
    def load(cls, folder: Folder) -> Self:
        """Open what `save` wrote. No code from the folder runs."""
        return cls.around(read_model(Path(folder).expanduser()))

    @classmethod
    def around(cls, model: Model) -> Self:
        opened = cls._unfitted(model)._adopt(model)
        if isinstance(model, OwnModel) and _has_foreign_classes(model.archive):
            opened._keras_network  # noqa: B018  if they are not registered, say so now
        return opened

    @property
    def classes_(self) -> np.ndarray:
        return self._model.targets.classes

    @property
    def class_names_(self) -> list[str]:
        """What to call each of `classes_`: its name in the corpus that it was trained on, or else itself."""
        names = self.source_.get("class_names", {})
        return [names.get(str(label), str(label)) for label in self.classes_.tolist()]

    @property
    def temperature_(self) -> Any:
        return self._model.temperature

    @property
    def source_(self) -> dict[str, Any]:
        """The `marks` of its training texts, and from `lstm_lab.train` the `columns` that were read."""
        return self._model.record["source"]

    @property
    def blend_(self) -> Blend | None:
        if isinstance(model := self._model, NetworkModel) and model.shortcut:
            return Blend(model.network.architecture.cell.upper(), model.share, bool(model.encoder))
        return None

    @property
    def weights_(self) -> dict[str, np.ndarray]:
        """The model's arrays by name, to be read and not changed."""
        if isinstance(model := self._model, OwnModel):
            return {variable.path: variable.numpy() for variable in self._keras_network.weights}
        return {name: np.broadcast_to(array, array.shape) for name, array in model.arrays().items()}

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        model, texts = self._model, as_texts(X)
        if not texts:
            return np.empty((0, len(model.targets)))
        if isinstance(model, BaselineModel) or (
            isinstance(model, NetworkModel) and not self._prefers_keras()
        ):
            return model.probabilities(texts)
        if runtime.forked_from_keras():
            raise LabError(
                "A network from build= needs TensorFlow, which cannot run in a process that was forked "
                'after it started. Use the start method "spawn", or first use the model after the fork.'
            )
        return self._stock.predict(model.tokenizer.encode(texts))

    def predict(self, X: Any) -> Any:
        """A label for each text. Several labels come in the form that `fit` got them in."""
        return self._model.targets.as_given(self._labels(self.predict_proba(X)))

    @property
    def several_labels_(self) -> bool:
        return self._model.targets.several

    @property
    def thresholds_(self) -> np.ndarray | None:
        """With several labels, the probability from which each of `classes_` is given."""
        return getattr(self._model.targets, "thresholds", None)

    @property
    def handover_(self) -> Handover | None:
        """What `train(target_accuracy=…)` found."""
        return Handover(**saved) if (saved := self._model.record.get("handover")) else None

    def knows(self, texts: list[str]) -> np.ndarray:
        """Whether each text has a token that the model learnt. Without one, its answer is a guess."""
        return self._model.knows(texts)

    def answer(self, texts: list[str]) -> Answers:
        """Labels, confidence and probabilities from one pass."""
        model, blended, alone = self._model, None, None
        if texts and isinstance(model, NetworkModel) and model.shortcut and _stands_apart(model.shortcut):
            blended, logits = model.with_own_logits(texts)
            alone = self._labels(model.targets.probabilities(model.calibrated_alone(logits)))
        # A subclass may score or decide in its own way.
        usual = (
            type(self).predict is Predictor.predict and type(self).predict_proba is Predictor.predict_proba
        )
        if blended is None or not usual or self._prefers_keras():
            blended = self.predict_proba(texts)
        labels = self._labels(blended) if usual else as_answers(self.predict(texts), self.classes_)
        confidence = model.targets.confidence(blended)
        doubted = rule.applied(confidence, self.knows(texts)) if (rule := self.handover_) else None
        return Answers(labels, confidence, blended, self.classes_, alone=alone, needs_person=doubted)

    def explain(self, text: str, label: Any = None) -> Explanation:
        """Each word's effect on the prediction for one text, or on the probability of another `label`.

        >>> model.explain("Not a dull moment.").words
        """
        labels = self.classes_.tolist()
        text = one_text(text, "explain")
        if label is not None and label not in labels and label in self.class_names_:
            label = labels[self.class_names_.index(label)]
        if label is not None and label not in labels:
            raise SettingError(f"{label!r} is not one of the model's labels, {labels!r:.200}.")
        keep = self._model.record["settings"].get("keep", "start")
        most = MOST_ENCODED_WORDS if getattr(self._model, "encoder", None) else MOST_WORDS
        return word_effects(self.answer, text, label, keep, self.class_names_, most)

    def save(self, folder: Folder, *, overwrite: bool = False, with_encoder: bool = True) -> None:
        """Write the weights, vocabulary, labels, settings and history. Other files in `folder` are left.

        Without a copy of its encoder, a model opens only where the original is to be had.
        """
        if isinstance(model := self._model, OwnModel):
            from lstm_lab.backends.own_networks import to_archive

            model = replace(model, archive=to_archive(self._keras_network))
        write_model(model, Path(folder).expanduser(), overwrite, with_encoder)

    def export(self, folder: Folder, *, format: ExportFormat = "savedmodel", overwrite: bool = False) -> None:
        """Write a folder that answers raw strings with only TensorFlow, or onnxruntime and tokenizers."""
        from lstm_lab.exports.target import write_export

        write_export(self._model, lambda: self._keras_network, Path(folder).expanduser(), format, overwrite)

    @classmethod
    def _unfitted(cls, model: Model) -> Self:
        return cls()

    def _adopt(self, model: Model, own_network: Any = None) -> Self:
        for cached in ("_keras_network", "_stock", "vectorizer_", "history_"):
            vars(self).pop(cached, None)
        self.model_ = model
        if own_network is not None:
            self._keras_network = own_network
        return self

    @property
    def _model(self) -> Model:
        return self.model_

    def _labels(self, probabilities: np.ndarray) -> np.ndarray:
        return self._model.targets.labels(self._model.targets.decide(probabilities))

    def _prefers_keras(self) -> bool:
        """A GPU is used where Keras is already running: finding one takes longer than most predictions."""
        engine = getattr(self, "engine", self._model.record["settings"]["engine"])
        wanted = engine == "keras" or (runtime.keras_is_running() and runtime.has_gpu())
        is_blend = isinstance(
            getattr(self._model, "shortcut", None), Partners
        )  # network_ is only a part of that
        return wanted and not is_blend and not runtime.forked_from_keras()

    @cached_property
    def _keras_network(self) -> Any:
        model = self._model
        assert not isinstance(model, BaselineModel)

        from lstm_lab.backends.building import as_keras
        from lstm_lab.backends.own_networks import from_archive

        return from_archive(model.archive) if isinstance(model, OwnModel) else as_keras(model)

    @cached_property
    def _stock(self) -> "Stock":
        from lstm_lab.backends.building import as_keras, keep_masks
        from lstm_lab.backends.stock import Stock

        if isinstance(model := self._model, NetworkModel):  # a copy of its own, which nobody can change
            return Stock(as_keras(model), model.targets)
        assert isinstance(model, OwnModel)
        return Stock(keep_masks(self._keras_network), model.targets, width=model.padded_width)

    def __getstate__(self) -> dict[str, Any]:
        own = isinstance(model := vars(self).get("model_"), OwnModel) and not model.archive
        dropped = {"_stock"} if own else {"_stock", "_keras_network"}
        state: Any = super().__getstate__()
        return {name: value for name, value in (state or {}).items() if name not in dropped}


def one_text(text: Any, action: str) -> str:
    if not isinstance(text, str):
        raise DataError(f"{action} takes one string, not {type(text).__name__}.")
    return text


def _stands_apart(shortcut: NGramTable | Partners) -> bool:
    """Formats 1 and 2 added the shortcut's bias to the network's, so there that cannot be had alone."""
    return isinstance(shortcut, Partners) or bool(shortcut.table.bias.any())


def _has_foreign_classes(archive: bytes) -> bool:
    """A registered name has the form package>Name."""
    return b">" in ZipFile(BytesIO(archive)).read("config.json")
