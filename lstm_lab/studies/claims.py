"""The studies' claims, checked against a set of runs. Only training and validation figures are read."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.base import clone

from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.experiments import Run, Runs
from lstm_lab.studies.display import Remarks

_CANNOT_TELL = "cannot tell"
# Each claim: its measure, and whether it expects that to be larger at the highest rate than at the lowest.
_RATE_CLAIMS = {
    "Lower rates learn more slowly": ("mean training loss", False),
    "Lower rates are steadier": ("setbacks in points", True),
    "Higher rates overfit more": ("final loss gap", True),
}


def learning_traits(runs: Runs) -> pd.DataFrame:
    """How each network learned, as means over its runs.

    mean training loss: over all epochs, so lower is faster. setbacks in points: the sum of the falls in
    validation accuracy from one epoch to the next. final loss gap: validation less training loss at the end.
    """
    rows = {
        name: pd.DataFrame([_traits(run, run.history) for run in runs.of(name)]).mean()
        for name in runs.finished()
        if runs[name].history is not None
    }
    return (pd.DataFrame(rows).T.round(3) + 0.0).rename_axis(columns=runs.dataset)  # -0.0 becomes 0.0


def winners_by_rate(grid: Runs) -> pd.DataFrame:
    """At each learning rate, the optimizer that leads on validation, and whether by more than noise."""
    rows = {}
    for rate in _cells(grid)["learning_rate"].unique():
        verdict = grid.select(learning_rate=rate).verdict()
        rows[f"{rate:g}"] = {
            "leader": grid.cell(verdict.leader)["optimizer"],
            "validation accuracy": round(verdict.accuracy, 4),
            "lead in points": round(100 * verdict.comparisons["lead"].min(), 2),
            "beyond noise": "no rival" if verdict.comparisons.empty else "yes" if verdict.winner else "no",
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(
        index="learning rate", columns=grid.dataset
    )


def finalists(grid: Runs, model: TextClassifier) -> dict[str, TextClassifier]:
    """The two cells with the best validation accuracy, unfitted. `model` is the one that the grid varied."""
    verdict = grid.verdict()
    names = [verdict.leader, *verdict.comparisons.index[:1]]
    return {name: clone(model).set_params(**grid.cell(name)) for name in names}


def check_predictions(grid: Runs) -> Remarks:
    """The grid study's predictions about rates and about Adam, each with its outcome and evidence."""
    cells = _cells(grid).join(learning_traits(grid)).sort_values("learning_rate")
    slower, steadier, overfit = (_check_rates(cells, claim, *how) for claim, how in _RATE_CLAIMS.items())
    return Remarks(f"1a. {slower}", f"1b. {steadier}", f"2. {_check_adam(grid)}", f"3. {overfit}")


def check_lead(runs: Runs, favourite: str, rival: str) -> Remarks:
    """Whether the runs bear out a claim that `favourite` is the better model."""
    claim = f'The claim that "{favourite}" beats "{rival}"'
    if {favourite, rival} & set(runs.failures):
        return Remarks(f"{claim} cannot be checked, because a run failed.")
    verdict = runs.verdict(favourite, rival)
    outcome = {favourite: "supported", rival: "contradicted", None: "not supported"}[verdict.winner]
    return Remarks(f"{claim} is {outcome} by these runs.", str(verdict))


def describe_reach(reach: Mapping[str, np.ndarray]) -> Remarks:
    """A sentence on each model's `gradient_reach`: where the gradient fades, or that it does not."""
    return Remarks(*(f"{name}: {_reach(sizes)}" for name, sizes in reach.items()))


def _reach(sizes: np.ndarray) -> str:
    if sizes[-1] < 0.01:
        faded = np.flatnonzero(sizes >= 0.01)[-1] + 1
        return f"from {faded} tokens back, the gradient has less than 1% of its size at the last token."
    far = f"{len(sizes) - 1} tokens back, it has {sizes[-1]:.2g} times its size at the last token"
    return f"the gradient {'explodes' if sizes[-1] > 100 else 'lasts'}. At {far}."


def _cells(grid: Runs) -> pd.DataFrame:
    return pd.DataFrame.from_dict({name: grid.cell(name) for name in grid.finished()}, orient="index")


def _traits(run: Run, history: pd.DataFrame) -> dict[str, float | None]:
    return {
        "mean training loss": history["loss"].mean(),
        "setbacks in points": 100 * history["validation_accuracy"].diff(-1).clip(lower=0).sum(min_count=1),
        "final loss gap": history["validation_loss"].iloc[-1] - history["loss"].iloc[-1],
        "epoch kept": run.best_epoch,
    }


def _check_rates(cells: pd.DataFrame, claim: str, measure: str, rises: bool) -> str:
    agrees, evidence = [], []
    for optimizer, rows in cells.dropna(subset=measure).groupby("optimizer"):
        (low_rate, low), (high_rate, high) = rows[["learning_rate", measure]].iloc[[0, -1]].to_numpy()
        if low_rate < high_rate and max(low, high) > 0:  # no setback or gap at either rate shows nothing
            agrees.append(high > max(low, 0) if rises else high < low)
            evidence.append(f"{optimizer} {low:.3f} at {low_rate:g} and {high:.3f} at {high_rate:g}")
    if not agrees:
        return f"{claim}: {_CANNOT_TELL}. This needs more rates, or more epochs for it to show."
    outcome = "seen" if all(agrees) else "partly seen" if any(agrees) else "not seen"
    return f"{claim}: {outcome}. {measure.capitalize()}: {'; '.join(evidence)}."


def _check_adam(grid: Runs) -> str:
    cells = _cells(grid)
    wins = losses = contests = 0
    for _, rows in cells.groupby("learning_rate"):
        adam = rows.index[rows["optimizer"].str.lower() == "adam"]
        if len(adam) and len(rows) > 1:
            verdict = grid.verdict(*rows.index)
            contests += 1
            wins += verdict.winner == adam[0]
            losses += adam[0] in verdict.beaten
    if not contests:
        return f"Adam suits text: {_CANNOT_TELL}. This needs Adam and another optimizer at one rate."
    outcome = "not seen" if not wins else "seen" if wins == contests else "partly seen"
    return (
        f"Adam suits text: {outcome}. Beyond noise, Adam wins at {wins} and loses at {losses} "
        f"of the {contests} rates."
    )
