"""Raw strings to token ids and back. TensorFlow loads when text is first processed."""

from lstm_lab.text.sequences import PADDING, UNKNOWN, Sequences
from lstm_lab.text.settings import TextSettings
from lstm_lab.text.strings import as_texts
from lstm_lab.text.vectorizer import Vectorizer

__all__ = ["PADDING", "UNKNOWN", "Sequences", "TextSettings", "Vectorizer", "as_texts"]
