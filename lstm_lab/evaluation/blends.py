"""A network with a shortcut is scored as a blend, and beside its recurrent layers alone."""

from typing import NamedTuple


class Blend(NamedTuple):
    network: str  # such as LSTM
    share: float  # of the logits, the shortcut's
    pretrained: bool = False

    @property
    def alone(self) -> str:
        return f"{self.network} alone"

    @property
    def summary(self) -> str:
        return f"a blend, {self.share:.0%} {'from two other models' if self.pretrained else 'linear'}"

    def describe(self, subject: str, accuracy_alone: float | None, measure: str = "") -> str:
        alone = "" if accuracy_alone is None else f" The {self.alone} scores {accuracy_alone:.1%}{measure}."
        others = (
            "the encoder's mean state and a network without the encoder"
            if self.pretrained
            else "tokens and pairs"
        )
        return (
            f"{subject} is a blend: {self.share:.0%} of its logits come from a linear model of {others}, "
            f"and the rest from its {self.network}.{alone}"
        )
