"""The TF-IDF baseline as a model to keep: weighted, calibrated, saved and explained as the network is."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from lstm_lab.data.marks import marks_of
from lstm_lab.errors import StorageError
from lstm_lab.estimators.arguments import split_examples
from lstm_lab.estimators.base import TextModel, from_record, to_record
from lstm_lab.evaluation.calibration import fit_calibration, rows_to_fit, with_thresholds
from lstm_lab.model.kinds import BaselineModel, Model
from lstm_lab.support import checks
from lstm_lab.training.class_balance import class_balance
from lstm_lab.training.groups import RowUse
from lstm_lab.training.linear import as_table
from lstm_lab.training.tfidf import tfidf_baseline


@dataclass(kw_only=True, eq=False, repr=False)
class BaselineClassifier(TextModel):
    """`tfidf_baseline()`, with the settings and methods of a TextClassifier. It never loads TensorFlow.

    >>> BaselineClassifier().fit(texts, labels).save("model")
    """

    class_weight: str | Mapping[Any, float] | None = "auto"
    calibrate: bool = True
    validation_fraction: float = 0.1
    random_state: int | np.random.RandomState | None = 0

    def check_settings(self) -> RowUse:
        """Refuse now the settings that `fit` would refuse later."""
        self._seed()
        return checks.group_from(RowUse, vars(self))

    def fit(
        self, X: Any, y: Any, validation_data: tuple[Any, Any] | None = None, sample_weight: Any = None
    ) -> Self:
        """Train on the texts X, and calibrate on `validation_data` (texts, labels) or a held-out share."""
        use, seed = self.check_settings(), self._seed()
        share = use.validation_fraction if use.calibrate else 0
        targets, train, held = split_examples(X, y, sample_weight, validation_data, share, seed)
        balance = class_balance(use, targets, train, held)
        weights = targets.row_weights(train.classes, balance.weights) * train.weights
        pipeline = tfidf_baseline().set_params(classifier__random_state=seed)
        terms, linear = pipeline.fit(train.texts, train.classes, classifier__sample_weight=weights)
        record = {
            "settings": to_record(asdict(use) | {"random_state": seed}),
            "source": {"marks": marks_of(train.texts)},
        }
        table = as_table(linear, terms.idf_, targets)
        model = BaselineModel(targets, 1.0, record, tuple(terms.get_feature_names_out()), table)
        if use.calibrate and (held := held.take(rows_to_fit(len(held.texts), len(targets)))).texts:
            probabilities = model.probabilities(held.texts)
            temperature, offsets = fit_calibration(
                targets, probabilities, held.classes, held.weights, balance.sizes
            )
            model = replace(model, temperature=temperature, table=table.shifted(targets.to_output(offsets)))
        if targets.several:
            model = replace(
                model,
                targets=with_thresholds(targets, model.probabilities(held.texts), held.classes, held.weights),
            )
        return self._adopt(model)

    @classmethod
    def _unfitted(cls, model: Model) -> Self:
        if not isinstance(model, BaselineModel):
            raise StorageError("That folder holds a network, not a baseline. Open it with load_model.")
        return cls(**from_record(model.record["settings"]))
