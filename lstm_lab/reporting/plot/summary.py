"""Figures that set all the models of a comparison side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, NullFormatter

from lstm_lab.errors import SettingError
from lstm_lab.experiments import Runs
from lstm_lab.reporting.plot.style import GREY, as_percent, colours, new_figure, styled


@styled
def heat_map(runs: Runs, score: str = "validation_accuracy") -> Figure:
    """A column of `runs.table()` over a grid, its last setting across. The validation leader is framed."""
    names = [name for name in runs.names if runs.cell(name)]
    if not names:
        raise SettingError("A heat map needs the runs of a grid; for a comparison use plot.scores.")
    table = runs.table()
    if score not in (numeric := list(table.select_dtypes("number"))):
        raise SettingError(f"score is one of {', '.join(numeric)}; not {score!r}.")
    cells = pd.DataFrame([{k: str(v) for k, v in runs.cell(name).items()} for name in names], names)
    cells = cells.fillna("as set")
    across, down = cells.iloc[:, -1], cells.iloc[:, :-1].apply(", ".join, axis=1).reindex(names).fillna("")
    values = pd.DataFrame(float("nan"), down.unique(), across.unique())
    place = {n: (values.index.get_loc(down[n]), values.columns.get_loc(across[n])) for n in names}
    for name in names:
        values.iloc[place[name]] = table.loc[name, score]
    title = f"{score.replace('_', ' ').capitalize()}: {runs.dataset}"
    figure = new_figure(title, 2.2 + 1.3 * values.shape[1], 1.4 + 0.75 * len(values))
    panel = figure.subplots()
    form = ".4g" if score in ("seconds", "runs") else ".2%"
    grid = runs.select(*names)
    leader = grid.best.name
    sns.heatmap(values, annot=True, fmt=form, cmap="Blues", cbar=False, linewidths=2, ax=panel)
    for row, column in (place[name] for name in grid.failures):
        panel.text(column + 0.5, row + 0.5, "failed", ha="center", va="center", color=GREY)
    corner = place[leader][::-1]
    panel.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="#E69F00", linewidth=3, clip_on=False))
    panel.set(title="framed: best on validation", xlabel=across.name, ylabel=", ".join(cells.columns[:-1]))
    panel.tick_params(rotation=0)
    panel.grid(False)
    return figure


@styled
def scores(
    runs: Runs, published: Mapping[str, float] | None = None, published_label: str = "published"
) -> Figure:
    """Test accuracy with 95% intervals, beside published accuracies (from 0 to 1).

    A published figure shares the row of the model of its name, or else gets a row of its own.
    """
    published = published or {}
    if not all(0 <= value <= 1 for value in published.values()):
        raise SettingError("Give published accuracies as shares from 0 to 1, such as 0.848.")
    runs = _with_networks_alone(runs)
    table, each_run = runs.table(), runs.frame()
    names = list(dict.fromkeys([*runs.names, *published]))
    width = 6.5 + 0.075 * max(map(len, names))
    figure = new_figure(f"Test accuracy: {runs.dataset}", width, 1.6 + 0.5 * len(names))
    panel = figure.subplots()
    note: dict[str, Any] = {"textcoords": "offset points", "fontsize": 9}
    key: dict[str, Any] = {}
    for row, (name, colour) in enumerate(colours(runs.names).items()):
        if name in runs.failures:
            panel.text(0.01, row, "failed", va="center", color=GREY, transform=panel.get_yaxis_transform())
            continue
        accuracy, low, high = table.loc[name, ["test_accuracy", "test_low", "test_high"]]
        (bar,) = panel.plot([low, accuracy, high], [row] * 3, "o-", markevery=[1], color=colour)
        key.setdefault("this run, with 95% interval", bar)
        panel.annotate(f"{accuracy:.1%}", (accuracy, row), (0, 7), ha="center", **note)
        if len(repeats := each_run.loc[each_run["name"] == name, "test_accuracy"]) > 1:
            (ticks,) = panel.plot(repeats, [row] * len(repeats), "|", color=colour, ms=9)
            key.setdefault("single seeds and folds", ticks)
    for name, accuracy in published.items():
        point = accuracy, names.index(name) + (0.22 if name in runs.names else 0)
        (key[published_label],) = panel.plot(*point, "D", color=GREY, mfc="white")
        panel.annotate(f"{accuracy:.1%}", point, (7, -1), va="center", color=GREY, **note)
    blends = {run.name for run in runs if run.blend}
    panel.set_yticks(range(len(names)), [name + " (a blend)" * (name in blends) for name in names])
    panel.set(ylim=(len(names) - 0.4, -0.6), xmargin=0.12)
    as_percent(panel.xaxis)
    figure.legend(list(key.values()), list(key), loc="outside lower center", ncols=3)
    return figure


@styled
def accuracy_against_time(
    runs: Runs,
    steps: Sequence[str] = (),
    published: Mapping[str, float] | None = None,
    published_label: str = "published",
) -> Figure:
    """Test accuracy, with 95% intervals, against the seconds of one fit. A line joins the models in `steps`.

    Published accuracies have no time, so each is a level line.
    """
    table = runs.table().loc[runs.finished()]
    table["seconds"] = table["seconds"].clip(lower=0.1)
    figure = new_figure(f"Accuracy against training time: {runs.dataset}", 9.5, 4.8)
    panel = figure.subplots()
    climb = table.loc[[name for name in steps if name in table.index]]
    panel.plot(climb["seconds"], climb["test_accuracy"], color=GREY, linewidth=1, zorder=1)
    key: dict[str, Any] = {}
    for name, colour in colours(table.index).items():
        seconds, accuracy, low, high = table.loc[name, ["seconds", "test_accuracy", "test_low", "test_high"]]
        line = "o-" if name in steps else "s-"
        (key[f"{name}: {accuracy:.1%}"],) = panel.plot(
            [seconds] * 3, [low, accuracy, high], line, markevery=[1], color=colour
        )
    for name, accuracy in (published or {}).items():
        key[published_label] = panel.axhline(accuracy, color=GREY, linestyle=":", linewidth=1)
        place: dict[str, Any] = {"xycoords": panel.get_yaxis_transform(), "textcoords": "offset points"}
        panel.annotate(f"{name}: {accuracy:.1%}", (0, accuracy), (4, 3), color=GREY, fontsize=9, **place)
    panel.set(xscale="log", xlabel="seconds from raw text to a trained model", ylabel="test accuracy")
    panel.margins(0.1, 0.08)
    panel.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    panel.xaxis.set_major_formatter("{x:,g}")
    as_percent(panel.yaxis)
    figure.legend(list(key.values()), list(key), loc="outside right center")
    return figure


def _with_networks_alone(runs: Runs) -> Runs:
    alone = [run.alone(f"{run.name}: {run.blend.alone}") for run in runs if run.blend]
    return runs.holding([*runs, *alone])
