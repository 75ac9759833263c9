"""Whether the most accurate model's lead is more than noise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
from scipy.special import ndtr

from lstm_lab.errors import SettingError


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """Prints as plain words. `comparisons` has the leader's lead over each rival, with its p-values."""

    dataset: str
    leader: str
    accuracy: float
    comparisons: pd.DataFrame
    level: float
    rows: int
    folds: int
    seeds: dict[str, int]
    failed: tuple[str, ...] = ()
    remark: str = ""
    is_partial: bool = False  # other models were trained, but left out
    measure: str = "accuracy"

    @property
    def beaten(self) -> list[str]:
        """The rivals that trail the leader by more than noise, closest first."""
        return list(self.comparisons.index[self.comparisons["adjusted_p"] <= self.level])

    @property
    def tied(self) -> list[str]:
        """The rivals that cannot be told from the leader, closest first."""
        return list(self.comparisons.index[self.comparisons["adjusted_p"] > self.level])

    @property
    def winner(self) -> str | None:
        """The leader if it beats every rival by more than noise, otherwise None."""
        return self.leader if self.beaten and not self.tied else None

    def __repr__(self) -> str:
        only = f"Comparing only {_listed(list(self.seeds))}." * self.is_partial
        sentences = [only, self._finding()]
        if len(self.comparisons):
            sentences.append(self._method())
        if self.failed:
            sentences.append(f"Left out because of failed runs: {_listed(self.failed)}.")
        return " ".join([*sentences, self.remark]).strip()

    def _repr_html_(self) -> str:
        return f'<p class="tex2jax_ignore mathjax_ignore">{escape(repr(self))}</p>'

    def _finding(self) -> str:
        score = f"{self.accuracy:.2%} validation {self.measure} on {self.dataset}"
        if self.comparisons.empty:
            return f'"{self.leader}" has {score}, and no rival to be compared with.'
        rival = (self.tied or self.beaten)[0]
        lead, p = self.comparisons.loc[rival, ["lead", "adjusted_p"]]
        odds = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        gap = f'Its lead of {100 * lead:.2f} points over "{rival}"'
        if self.winner is not None:
            others = ", as is its lead over every other model" if len(self.beaten) > 1 else ""
            return f'"{self.leader}" wins, with {score}. {gap} is beyond noise ({odds}){others}.'
        finding = f'No clear winner. "{self.leader}" leads, with {score}. {gap} could be noise ({odds}).'
        if np.isclose(lead, 0):
            finding = f'No clear winner. "{self.leader}" and "{rival}" tie, with {score}.'
        if self.tied[1:]:
            finding += f" Nor can it be told from {_listed(self.tied[1:])}."
        if self.beaten:
            finding += f" It does beat {_listed(self.beaten)}."
        return finding

    def _method(self) -> str:
        sources = [f"{self.rows:,} validation rows"]
        if self.folds > 1:
            sources.append(f"{self.folds} folds")
        if (most := max(self.seeds.values())) > 1:
            sources.append(f"{most} seeds")
        method = f"Paired test at the {100 * self.level:g}% level over {' and '.join(sources)}"
        if len(self.seeds) > 2:
            method += f", allowing for picking the best of {len(self.seeds)}"
        single = [name for name, count in self.seeds.items() if count == 1]
        if most > 1:
            method += f"; one seed only for {_listed(single)}." if single else "."
            if most * self.folds == 2 and self.tied:
                method += " With only two seeds even a large lead may not count: use three or more."
            return method
        counted = "rows' and folds'" if self.folds > 1 else "rows'"
        return f"{method}. With one seed, only the {counted} noise was counted: another seed may disagree."


def judge(
    correct: Mapping[str, np.ndarray],
    texts: np.ndarray,
    folds: np.ndarray,
    dataset: str,
    level: float = 0.05,
    failed: tuple[str, ...] = (),
) -> Verdict:
    """Test the most accurate model against each of the others.

    `correct[name][seed, row]` is whether that run was right, or the row's credit. Models have equally many
    seeds, or one.
    `texts[row]` is a number that equal texts share, and `folds[row]` the fold that scored the row.
    """
    if not 0 < level < 1:
        raise SettingError(f"level is a share between 0 and 1, such as 0.05, not {level!r}.")
    seeds = {name: len(rows) for name, rows in correct.items()}
    if len(set(seeds.values()) - {1}) > 1:
        raise SettingError(f"A paired test needs equally many seeds for each model, or one; got {seeds}.")
    sizes = np.bincount(folds)
    weights = 1 / (sizes[folds] * len(sizes))
    accuracy = pd.Series({name: np.mean(rows @ weights) for name, rows in correct.items()})
    # Rounding keeps the order of summation from breaking a tie.
    leader, *rivals = accuracy.round(12).sort_values(ascending=False, kind="stable").index
    distinct, groups = np.unique(texts, return_inverse=True)
    tests = [paired_test(correct[leader].astype(float) - correct[rival], groups, folds) for rival in rivals]
    comparisons = pd.DataFrame(tests, index=rivals, columns=["lead", "row_noise", "seed_noise", "p"])
    comparisons["adjusted_p"] = _allow_for_selection(comparisons["p"].to_numpy(dtype=float))
    rows = len(texts) if len(sizes) == 1 else len(distinct)
    return Verdict(
        dataset, leader, float(accuracy[leader]), comparisons, level, rows, len(sizes), seeds, failed
    )


def paired_test(
    differences: np.ndarray, groups: np.ndarray, folds: np.ndarray
) -> tuple[float, float, float, float]:
    """The mean of `differences[seed, row]`, its standard errors from rows and from runs, and a two-sided p.

    Rows of one group count as one draw, in whichever folds they lie. With one run this is McNemar's test.
    """
    runs = [(rows[folds == fold], groups[folds == fold]) for rows in differences for fold in np.unique(folds)]
    leads = np.array([rows.mean() for rows, _ in runs])

    def shares(centres: np.ndarray) -> np.ndarray:
        """What each group adds to each run's lead."""
        pairs = zip(runs, centres, strict=True)
        return np.array([np.bincount(g, (rows - c) / len(rows), groups.max() + 1) for (rows, g), c in pairs])

    row_variance = np.sum(shares(np.zeros(len(runs))).mean(axis=0) ** 2) + 1e-30  # equal models have none
    lead = float(leads.mean().round(12))
    if len(runs) == 1:
        return lead, np.sqrt(row_variance), 0.0, 2 * ndtr(-abs(lead) / np.sqrt(row_variance))
    # Sampling rows already makes the runs' leads differ, so only the excess is the runs' own noise.
    observed, expected = leads.var(ddof=1), shares(leads).var(axis=0, ddof=1).sum()
    # A few runs say little about their variance, so p is averaged over what it may truly be (a generalised
    # p-value). Plugging in the estimate instead names twice too many winners with two or three seeds.
    log_ratio = np.linspace(-40, 4, 1000)  # of the observed variance to the true one
    weights = np.exp((len(runs) - 1) / 2 * (1 + log_ratio - np.exp(log_ratio)))
    run_variances = np.maximum(observed / np.exp(log_ratio) - expected, 0) / len(runs)
    tails = 2 * ndtr(-abs(lead) / np.sqrt(row_variance + run_variances))
    p = float(np.average(tails, weights=weights))
    return lead, np.sqrt(row_variance), np.sqrt(max(observed - expected, 0) / len(runs)), p


def _allow_for_selection(p: np.ndarray) -> np.ndarray:
    """Rule rivals out from the clearest down, allowing each time for every pair among those still in.

    Any of them could have come out as the leader, so the leader's own comparisons are too few to count.
    """
    order = np.argsort(p, kind="stable")
    contenders = np.arange(len(p) + 1, 1, -1)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * contenders * (contenders - 1) / 2)
    return np.minimum(adjusted, 1)


def _listed(names: Iterable[str]) -> str:
    *others, last = (f'"{name}"' for name in names)
    return f"{', '.join(others)} and {last}" if others else last
