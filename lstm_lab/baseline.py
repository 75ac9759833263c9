"""The TF-IDF baseline as a model to keep: weighted, calibrated, saved and explained as the network is."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.validation import check_is_fitted

from lstm_lab import checks
from lstm_lab.errors import DataError
from lstm_lab.estimator import Folder, TextModel, split_rows
from lstm_lab.evaluation.calibration import fit_temperature, rows_to_fit
from lstm_lab.models import folder as model_folder
from lstm_lab.models.baseline import WORD, clean, fit_linear
from lstm_lab.text import as_texts
from lstm_lab.training import labels as labelling

_MOST_TERMS, _MOST_WEIGHTS = 200_000, 20_000_000
_SAMPLED_CHARACTERS = 10_000_000  # counting every word pair of a large file would take gigabytes


class BaselineClassifier(TextModel):
    """Logistic regression on TF-IDF weights of words and word pairs. It never loads TensorFlow.

    Its settings and methods mean what TextClassifier's do.

    >>> BaselineClassifier().fit(texts, labels).save("model")
    """

    def __init__(
        self,
        *,
        class_weight: str | None = "sqrt",
        calibrate: bool = True,
        validation_fraction: float = 0.1,
        random_state: int = 0,
    ) -> None:
        self.class_weight, self.calibrate = class_weight, calibrate
        self.validation_fraction, self.random_state = validation_fraction, random_state

    def check_settings(self) -> None:
        checks.one_of(self, "class_weight", None, "sqrt", "balanced")
        checks.flags(self, "calibrate")
        checks.fractions(self, "validation_fraction")
        checks.whole(self, "random_state", least=0)

    def fit(self, texts: Any, labels: Any, validation_data: tuple[Any, Any] | None = None) -> Self:
        """Train, and calibrate on `validation_data` (texts, labels) or a held-out share."""
        self.check_settings()
        share = self.validation_fraction if self.calibrate else 0
        classes, (train, held) = split_rows(texts, labels, validation_data, share, self.random_state)
        terms = _choose_terms(train[0], min(_MOST_TERMS, _MOST_WEIGHTS // len(classes)), self.random_state)
        self.vectorizer_ = _vectorizer(WORD, terms)
        features = self.vectorizer_.fit_transform(train[0])
        class_weights = labelling.class_weights(self.class_weight, train[1])
        self.weights_, self.bias_ = fit_linear(features, train[1], class_weights, self.random_state)
        self.classes_, self.source_, self.temperature_ = classes, {}, 1.0
        if self.calibrate:
            rows = rows_to_fit(len(held[0]), len(classes))
            probabilities = self.predict_proba([held[0][row] for row in rows])
            self.temperature_ = fit_temperature(probabilities, held[1][rows])
        return self

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        check_is_fitted(self, "classes_")
        if not (texts := as_texts(texts)):
            return np.empty((0, len(self.classes_)))
        logits = (self.vectorizer_.transform(texts) @ self.weights_ + self.bias_).astype(np.float64)
        return softmax(labelling.per_class(logits) / self.temperature_, axis=1)

    def save(self, folder: Folder, *, overwrite: bool = False) -> None:
        """Write the weights as plain arrays, and the rest as JSON. Other files in `folder` are left."""
        check_is_fitted(self, "classes_")
        description = {
            "settings": self.get_params(),
            "classes": labelling.classes_to_json(self.classes_),
            "source": self.source_,
            "temperature": self.temperature_,
            "token_pattern": self.vectorizer_.token_pattern,
            "vocabulary": self.vectorizer_.vocabulary,
        }
        write = partial(np.savez, weights=self.weights_, bias=self.bias_, idf=self.vectorizer_.idf_)
        model_folder.write_model(Path(folder).expanduser(), "baseline", write, description, overwrite)

    @classmethod
    def load(cls, folder: Folder) -> Self:
        """Open what `save` wrote. No code from the folder runs."""
        folder = Path(folder).expanduser()
        saved = model_folder.read_description(folder, "baseline")
        model = cls(**saved["settings"])
        model.vectorizer_ = _vectorizer(saved["token_pattern"], saved["vocabulary"])
        with np.load(model_folder.weights_file(folder, saved), allow_pickle=False) as arrays:
            model.weights_, model.bias_ = arrays["weights"], arrays["bias"]
            model.vectorizer_.idf_ = arrays["idf"]
        model.classes_, model.source_ = labelling.classes_from_json(saved["classes"]), saved["source"]
        model.temperature_ = saved["temperature"]
        return model


def _vectorizer(pattern: str, terms: list[str] | None) -> TfidfVectorizer:
    """Saved models depend on these rules: a change to them needs a new model format."""
    return TfidfVectorizer(
        preprocessor=clean,
        token_pattern=pattern,
        ngram_range=(1, 2),
        sublinear_tf=True,
        vocabulary=terms,
        dtype=np.float32,
    )


def _choose_terms(texts: list[str], most: int, seed: int) -> list[str]:
    """The terms that the most rows hold. Pairs from one row only are left out: they would spell it out."""
    order = np.random.default_rng(seed).permutation(len(texts))
    sizes = np.cumsum([len(texts[row]) for row in order])
    analyse = _vectorizer(WORD, None).build_analyzer()
    counts: Counter[str] = Counter()
    for row in order[: np.searchsorted(sizes, _SAMPLED_CHARACTERS) + 1]:
        counts.update(set(analyse(texts[row])))
    terms = sorted(term for term, rows in counts.items() if rows > 1 or " " not in term)
    if not terms:
        raise DataError("No text holds a word, so there is nothing to learn from. Check the text column.")
    return sorted(sorted(terms, key=counts.__getitem__, reverse=True)[:most])
