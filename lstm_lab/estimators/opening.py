"""Opens a saved model as the estimator that trained it."""

from pathlib import Path

from lstm_lab.estimators.baseline import BaselineClassifier
from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.estimators.predictor import Folder
from lstm_lab.model.folder import read_model
from lstm_lab.model.kinds import BaselineModel


def load_model(folder: Folder) -> TextClassifier | BaselineClassifier:
    """Open a saved model of either kind. No code from the folder runs."""
    model = read_model(Path(folder).expanduser())
    return (BaselineClassifier if isinstance(model, BaselineModel) else TextClassifier).around(model)
