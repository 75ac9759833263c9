"""Figures of what a recurrent layer remembers."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lstm_lab.experiments import Runs
from lstm_lab.reporting.plot.style import GREY, as_percent, colours, legend, new_figure, styled


@styled
def memory_span(by_distance: Mapping[int, Runs], dataset: str = "a made-up task") -> Figure:
    """Validation accuracy against the distance of a cue. Dots are seeds, and lines their means."""
    first = next(iter(by_distance.values()))
    figure = new_figure(f"How far back each cell learned to remember: {dataset}", 8, 4)
    panel, lines, places = figure.subplots(), {}, np.arange(len(by_distance))
    for number, (name, colour) in enumerate(colours(first.names).items()):
        scores = np.array(
            [[run.accuracy("validation") for run in runs.of(name)] for runs in by_distance.values()]
        )
        x = places + 0.07 * (number - (len(first.names) - 1) / 2)
        panel.plot(x, scores, "o", color=colour, alpha=0.45)
        (lines[name],) = panel.plot(x, scores.mean(axis=1), color=colour)
    lines["guessing"] = panel.axhline(1 / len(first.corpus.classes), color=GREY, linestyle=":")
    panel.set_xticks(places, [str(distance) for distance in by_distance])
    panel.set(xlabel="the cue lies up to this many steps back", ylabel="validation accuracy", ylim=(0, 1.05))
    as_percent(panel.yaxis)
    legend(panel, lines, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


@styled
def unit_over_time(
    tokens: Sequence[str], gates: Mapping[str, ArrayLike], cells: Mapping[str, ArrayLike], title: str
) -> Figure:
    """One unit's gates at each token, and below them its cell in several texts of that length."""
    figure = new_figure(title, max(7.5, min(2.5 + 0.27 * len(tokens), 14)), 5.4)
    above, below = figure.subplots(2, sharex=True)
    for panel, series, marker in ((above, gates, "o"), (below, cells, "")):
        lines = {
            name: panel.plot(np.asarray(series[name]), color=colour, marker=marker, markersize=4)[0]
            for name, colour in colours(series).items()
        }
        legend(panel, lines, loc="upper left", bbox_to_anchor=(1, 1))
    above.set(ylabel="gate: 0 is shut, 1 is open", ylim=(-0.05, 1.05))
    below.set(ylabel="cell")
    below.set_xticks(range(len(tokens)), tokens, rotation=90)
    return figure
