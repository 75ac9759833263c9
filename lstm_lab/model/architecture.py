"""The settings that fix a network's shape, and with it the names of its weights."""

from dataclasses import dataclass

from lstm_lab.errors import SettingError
from lstm_lab.support import checks

CELL_LAYERS = {"lstm": "LSTM", "gru": "GRU", "rnn": "SimpleRNN"}
EMBEDDING = "embedding"
_RECURRENT_PARTS = ("kernel", "recurrent_kernel", "bias")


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
    encoder: str | None = None  # whose states, of the width `embedding_dim`, stand in for the embedding

    def __post_init__(self) -> None:
        checks.one_of(self, "cell", *CELL_LAYERS)
        checks.one_of(self, "pooling", "last", "max", "mean")
        checks.one_of(self, "output", "auto", "sigmoid", "softmax")
        checks.flags(self, "bidirectional")
        checks.whole(self, "embedding_dim")
        checks.widths(self, "units", "dense_units")
        checks.fractions(self, "embedding_dropout", "input_dropout", "recurrent_dropout", "dropout")
        if self.encoder is not None:
            checks.paths_or_words(self, "encoder", "a Hugging Face name or a folder")
        if not self.units:
            raise SettingError("units needs at least one layer's width, such as 64 or (64, 64).")

    @property
    def layer_name(self) -> str:
        return CELL_LAYERS[self.cell]

    @property
    def directions(self) -> tuple[str, ...]:
        return ("forward", "backward") if self.bidirectional else ("forward",)

    @property
    def recurrent_names(self) -> list[list[list[str]]]:
        """The names of the recurrent weights, by layer and direction."""
        return [
            [[f"{self.cell}_{depth}.{way}.{part}" for part in _RECURRENT_PARTS] for way in self.directions]
            for depth in range(1, len(self.units) + 1)
        ]

    @property
    def dense_names(self) -> list[list[str]]:
        """Each dense layer's kernel and bias, the output layer's last."""
        layers = [*(f"dense_{depth}" for depth in range(1, len(self.dense_units) + 1)), "output"]
        return [[f"{layer}.kernel", f"{layer}.bias"] for layer in layers]

    @property
    def weight_names(self) -> list[str]:
        """All of them, in the order of the Keras network's weights."""
        recurrent = [name for layer in self.recurrent_names for way in layer for name in way]
        dense = [name for layer in self.dense_names for name in layer]
        return [EMBEDDING] * (not self.encoder) + recurrent + dense
