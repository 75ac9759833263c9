"""A network with an n-gram shortcut is scored as a blend, and beside its recurrent layers alone."""

from typing import NamedTuple


class Blend(NamedTuple):
    network: str  # such as LSTM
    share: float  # of the logits, the linear model's

    @property
    def alone(self) -> str:
        return f"{self.network} alone"

    def describe(self, subject: str, accuracy_alone: float | None) -> str:
        alone = "" if accuracy_alone is None else f" The {self.alone} scores {accuracy_alone:.1%}."
        return (
            f"{subject} is a blend: {self.share:.0%} of its logits come from a linear model of tokens "
            f"and pairs, and the rest from its {self.network}.{alone}"
        )
