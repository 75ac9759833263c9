"""Comparisons and grids, the folders that keep their runs, and the workers that train them."""

from lstm_lab.experiments.comparison import compare, grid
from lstm_lab.experiments.run import Run, TrialsFailed
from lstm_lab.experiments.runs import Runs
from lstm_lab.experiments.store import clear_runs, list_runs, load_run

__all__ = ["Run", "Runs", "TrialsFailed", "clear_runs", "compare", "grid", "list_runs", "load_run"]
