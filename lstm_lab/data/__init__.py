"""Named data sets, users' files and leak-free splits. TensorFlow is imported only if a download needs it."""

from lstm_lab.data import kaggle
from lstm_lab.data.corpus import Corpus
from lstm_lab.data.duplicates import Duplicates
from lstm_lab.data.files.inputs import Unlabelled, open_unlabelled
from lstm_lab.data.files.labelled import read
from lstm_lab.data.files.labels import match_labels
from lstm_lab.data.files.one_table import Labelled
from lstm_lab.data.files.outputs import write_predictions
from lstm_lab.data.files.reading import Reading
from lstm_lab.data.keys import text_keys
from lstm_lab.data.loading import load
from lstm_lab.data.named.catalogue import NAMES
from lstm_lab.data.splits import holdout

__all__ = [
    "NAMES",
    "Corpus",
    "Duplicates",
    "Labelled",
    "Reading",
    "Unlabelled",
    "holdout",
    "kaggle",
    "load",
    "match_labels",
    "open_unlabelled",
    "read",
    "text_keys",
    "write_predictions",
]
