"""The settings that fix a network's shape."""

from dataclasses import dataclass

from lstm_lab import checks
from lstm_lab.errors import SettingError

CELL_LAYERS = {"lstm": "LSTM", "gru": "GRU", "rnn": "SimpleRNN"}


@dataclass(frozen=True)
class Architecture:
    """Embedding → recurrent layers → pooling → dense layers → probabilities. See TextClassifier."""

    cell: str
    units: tuple[int, ...]
    bidirectional: bool
    pooling: str
    embedding_dim: int
    embedding_dropout: float
    input_dropout: float
    recurrent_dropout: float
    dense_units: tuple[int, ...]
    dropout: float
    output: str

    def __post_init__(self) -> None:
        checks.one_of(self, "cell", *CELL_LAYERS)
        checks.one_of(self, "pooling", "last", "max", "mean")
        checks.one_of(self, "output", "auto", "sigmoid", "softmax")
        checks.flags(self, "bidirectional")
        checks.whole(self, "embedding_dim")
        checks.widths(self, "units", "dense_units")
        checks.fractions(self, "embedding_dropout", "input_dropout", "recurrent_dropout", "dropout")
        if not self.units:
            raise SettingError("units needs at least one layer's width, such as 64 or (64, 64).")

    def output_units(self, n_classes: int) -> int:
        if self.output == "sigmoid" and n_classes > 2:
            raise SettingError(f"One sigmoid tells two classes apart, not {n_classes}: use output='softmax'.")
        return n_classes if self.output == "softmax" or n_classes > 2 else 1
