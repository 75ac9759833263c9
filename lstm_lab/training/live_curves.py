"""Loss and accuracy while they grow, as SVG. Redrawing with matplotlib would slow a short training down."""

import math
from collections.abc import Sequence

import numpy as np

_WIDTH, _HEIGHT, _LEFT, _TOP, _BELOW = 300, 110, 44, 20, 18
_TRAINING, _VALIDATION = "#0f8fd8", "#e06c0b"  # both show on white and on black
_MOST_POINTS = 100


class LiveCurves:
    """`history` is the training loop's own list, which grows by a row with each epoch."""

    def __init__(self, epochs: int, steps: int, history: Sequence[dict[str, float]]) -> None:
        self._epochs, self._steps, self._history = epochs, steps, history
        self._start, self._stride = len(history), max(epochs * steps // _MOST_POINTS, min(steps, 5))
        self._waiting: list[tuple[float, float]] = []
        self._points: list[tuple[float, ...]] = []

    def add(self, loss: float, accuracy: float) -> None:
        """One batch's figures. A point is the mean of several."""
        self._waiting.append((loss, accuracy))
        if len(self._waiting) == self._stride:
            epoch = self._start + (len(self._points) + 0.5) * self._stride / self._steps
            self._points.append((epoch, *np.mean(self._waiting, axis=0)))
            self._waiting.clear()

    def svg(self) -> str:
        return "".join(f"<span>{self._panel(*each)}</span>" for each in enumerate(("loss", "accuracy"), 1))

    def _panel(self, column: int, name: str) -> str:
        training = [(point[0], point[column]) for point in self._points]
        scored = [(row["epoch"], row[f"validation_{name}"]) for row in self._history]
        validation = [point for point in scored if not math.isnan(point[1])]
        values = [value for _, value in training + validation] or [0, 1]
        low, high = math.floor(10 * min(values)) / 10, math.ceil(10 * max(values) + 1e-9) / 10

        def placed(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
            return [
                (
                    round(_LEFT + _WIDTH * x / self._epochs, 1),
                    round(_TOP + _HEIGHT * (high - y) / (high - low), 1),
                )
                for x, y in points
            ]

        def line(points: list[tuple[float, float]], colour: str) -> str:
            corners = " ".join(f"{x},{y}" for x, y in placed(points))
            return f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="1.6"/>'

        def text(x: float, y: float, words: str, anchor: str = "end", colour: str = "currentColor") -> str:
            return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'

        right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT
        parts = [
            line([(0, high), (0, low), (self._epochs, low)], "#999"),
            line(training, _TRAINING),
            line(validation, _VALIDATION),
            *(f'<circle cx="{x}" cy="{y}" r="3" fill="{_VALIDATION}"/>' for x, y in placed(validation)),
            text(_LEFT, 12, name, "start"),
            text(right - 65, 12, "training", colour=_TRAINING),
            text(right, 12, "validation", colour=_VALIDATION),
            text(_LEFT - 5, _TOP + 8, f"{high:.1f}"),
            text(_LEFT - 5, bottom, f"{low:.1f}"),
            text(right, bottom + 14, f"epoch {self._epochs}"),
        ]
        return f'<svg width="{right + 10}" height="{bottom + _BELOW}" font-size="12">{"".join(parts)}</svg>'
