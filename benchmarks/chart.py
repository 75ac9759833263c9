"""The benchmark as a picture."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from benchmarks.race import TASKS
from benchmarks.worker import CONTENDERS


def draw(results: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    figure.suptitle(f"Time as a multiple of lstm_lab's, on {' and '.join(results['dataset'].unique())}")
    for axes, task in zip(figure.subplots(1, 2, sharex=True, sharey=True), TASKS, strict=True):
        rows = results[results["task"] == task]
        sns.barplot(
            rows,
            x="times_lstm_lab",
            y="model",
            hue="contender",
            hue_order=list(CONTENDERS),
            palette="colorblind",
            ax=axes,
        )
        for bars in axes.containers:
            axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
        axes.set(title=task.capitalize(), xlabel="time taken (logarithmic; shorter is faster)", ylabel="")
        axes.set_xscale("log")
        axes.set_xlim(0.5, results["times_lstm_lab"].max() * 1.6)
        axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        handles, names = axes.get_legend_handles_labels()
        axes.get_legend().remove()
        sns.despine(ax=axes)
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure
