"""Figures of whether a model's confidence can be believed."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from lstm_lab.evaluation.metrics import accuracy_interval
from lstm_lab.evaluation.scores import Scores
from lstm_lab.reporting.plot.style import GREY, as_percent, colours, legend, new_figure, styled


@styled
def reliability(scores: Mapping[str, Scores], dataset: str) -> Figure:
    """Accuracy against stated confidence for each named model. A calibrated model follows the diagonal."""
    scores = {name: each for name, each in scores.items() if not np.isnan(each.confidence).all()}
    figure = new_figure(f"Reliability: {dataset}", 5.6, 4.6)
    panel = figure.subplots()
    lines = {}
    for name, colour in colours(scores).items():
        groups = scores[name].reliability()
        low, high = accuracy_interval(groups["accuracy"], groups["rows"])
        panel.vlines(groups["confidence"], low, high, color=colour, linewidth=1, alpha=0.6)
        (line,) = panel.plot(groups["confidence"], groups["accuracy"], "o-", color=colour, ms=5)
        lines[f"{name} (mean gap {100 * scores[name].calibration_error:.1f} points)"] = line
    least = max(min(panel.get_xlim()[0], panel.get_ylim()[0]) - 0.03, 0)
    (lines["calibrated"],) = panel.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    panel.set(xlabel="stated confidence", ylabel="accuracy, with 95% interval")
    panel.set(xlim=(least, 1.01), ylim=(least, 1.01))
    as_percent(panel.xaxis)
    as_percent(panel.yaxis)
    legend(panel, lines, loc="best")
    return figure
