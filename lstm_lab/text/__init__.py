"""Raw strings to token ids and back, without TensorFlow."""

from lstm_lab.text.sequences import PADDING, UNKNOWN, Sequences
from lstm_lab.text.settings import TextSettings
from lstm_lab.text.strings import as_texts
from lstm_lab.text.tokenizer import Tokenizer

__all__ = ["PADDING", "UNKNOWN", "Sequences", "TextSettings", "Tokenizer", "as_texts"]
