"""Named data sets and leak-free splits. Nothing here imports TensorFlow until a download needs it."""

from lstm_lab.data import kaggle
from lstm_lab.data.corpus import Corpus
from lstm_lab.data.duplicates import Duplicates
from lstm_lab.data.keys import text_keys
from lstm_lab.data.named import NAMES, load
from lstm_lab.data.splits import holdout

__all__ = ["NAMES", "Corpus", "Duplicates", "holdout", "kaggle", "load", "text_keys"]
