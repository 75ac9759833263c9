"""One live bar for a training run, in a notebook with its curves, which ends as one line of summary."""

import math
from typing import Self

from lstm_lab.support.messages import announce, someone_is_watching
from lstm_lab.support.progress import end_bar, live_bar
from lstm_lab.training.live_curves import LiveCurves


class ProgressBar:
    """Counts the batches of all epochs. Without a title it shows nothing."""

    def __init__(
        self, title: str | None, epochs: int, steps: int, history: list[dict[str, float]], remark: str = ""
    ) -> None:
        self._title, self._epochs, self._remark = title, epochs, remark
        finished_epochs, self._history = len(history), history
        if title and finished_epochs:
            announce(f"{title}: continuing after epoch {finished_epochs}.")
        self._bar = live_bar(title, epochs * steps, finished_epochs * steps)
        self._curves = LiveCurves(epochs, steps, history) if title and someone_is_watching() else None
        if self._curves:
            self._bar.line.picture = self._curves.svg

    def advance(self, loss: float, accuracy: float) -> None:
        if self._curves:
            self._curves.add(loss, accuracy)
        self._bar.update()

    def report(self, epoch: dict[str, float]) -> None:
        self._bar.set_postfix_str(f"epoch {epoch['epoch']}/{self._epochs}: {_accuracy(epoch)}", refresh=False)

    def conclude(self, history: list[dict[str, float]], best: int) -> None:
        if self._title:
            seconds = sum(epoch["seconds"] for epoch in history)
            kept = f"kept epoch {best} of {len(history)}, {_accuracy(history[best - 1])}"
            end_bar(self._bar, f"{self._title}: {kept}{self._remark} ({seconds:.1f} s)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure and self._curves:
            end_bar(self._bar, f"{self._title}: stopped in epoch {len(self._history) + 1} of {self._epochs}")
        self._bar.close()


def _accuracy(epoch: dict[str, float]) -> str:
    if math.isnan(epoch["validation_accuracy"]):
        return f"training accuracy {epoch['accuracy']:.3f}"
    return f"validation accuracy {epoch['validation_accuracy']:.3f}"
