"""The runs of one comparison or grid, and the tables and verdicts drawn from them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data import Corpus, text_keys
from lstm_lab.data.corpus import SPLITS
from lstm_lab.data.files.formulas import guarded
from lstm_lab.errors import DataError, SettingError
from lstm_lab.evaluation.answers import SCORE_COLUMNS, outcomes
from lstm_lab.evaluation.blends import Blend
from lstm_lab.evaluation.metrics import (
    accuracy_interval,
    class_report,
    f1_interval,
    row_credits,
    set_intervals,
)
from lstm_lab.evaluation.scores import Scores
from lstm_lab.evaluation.verdict import Verdict, judge
from lstm_lab.experiments.compact_table import compact_html
from lstm_lab.experiments.run import Run, TrialsFailed, summaries
from lstm_lab.support.label_sets import flat, tuples_of
from lstm_lab.support.storage import atomic_file


class Runs:
    """Each model's runs, one for every seed and fold. Iterating gives every `Run`.

    `runs["LSTM"]` is a model's first run, and `grid_runs + baseline_runs` joins two sets.
    """

    def __init__(
        self,
        corpus: Corpus,
        folds: list[Corpus],
        runs: list[Run],
        rows: list[dict[str, pd.DataFrame]] | None = None,
    ) -> None:
        """`rows` are those that were scored, by fold and split, if they are not all of the folds' rows."""
        self.corpus = corpus
        self.folds = folds
        self._runs, self._rows = runs, rows or [fold.splits for fold in folds]

    @property
    def dataset(self) -> str:
        return self.folds[0].name.replace(f"fold 1 of {len(self.folds)})", f"{len(self.folds)} folds)")

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(run.name for run in self))

    @property
    def failures(self) -> dict[str, str]:
        """The first cause for each model with a failed run. Such a model gets no score and cannot win."""
        return {run.name: run.error for run in reversed(self._runs) if run.error is not None}

    @property
    def best(self) -> Run:
        """Of the model with the highest mean validation accuracy or micro-F1, the run with the highest."""

        def score(*runs: Run) -> float:
            return round(float(np.mean([_credits(run).mean() for run in runs])), 12)

        return max(self.of(max(self.finished(), key=lambda name: score(*self.of(name)))), key=score)

    def of(self, name: str) -> list[Run]:
        """A model's runs: the first seed's folds, then the next seed's."""
        if name not in self.names:
            raise SettingError(f"No model is called {name!r}. The names are {self.names}.")
        return [run for run in self if run.name == name]

    def cell(self, name: str) -> dict[str, Any]:
        """The settings that a grid gave this model."""
        return self[name].cell

    def finished(self) -> list[str]:
        """The models without a failed run; there must be one."""
        names = [name for name in self.names if name not in self.failures]
        if not names:
            self.raise_failures()
        return names

    def select(self, *names: str, **settings: Any) -> "Runs":
        """The models of these names, or a grid's models with these settings: `select(learning_rate=1e-3)`."""
        chosen = [
            name for name in dict.fromkeys(names or self.names) if settings.items() <= self.cell(name).items()
        ]
        if not chosen:
            raise SettingError(f"No model has the settings {settings}. The names are {self.names}.")
        return self.holding([run for name in chosen for run in self.of(name)])

    def holding(self, runs: list[Run]) -> "Runs":
        """Other runs on the same rows."""
        return Runs(self.corpus, self.folds, runs, self._rows)

    def frame(self) -> pd.DataFrame:
        """One row for each run."""
        return summaries(self._runs)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `frame()`. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
        rows = self.frame()
        rows = rows.assign(name=guarded(rows["name"].tolist()), dataset=guarded(rows["dataset"].tolist()))
        with atomic_file(Path(path)) as scratch:
            rows.to_csv(scratch, index=False, encoding="utf-8")

    def table(self) -> pd.DataFrame:
        """One row for each model: means over its runs, and their standard deviation (`_sd`) if several.

        `_low` and `_high` bound a 95% interval over the test rows. F1 is the second class's when
        there are two, otherwise the macro average. `seconds` is the time to fit one run. A blend is followed
        by a row for its recurrent network alone.
        """
        rows = {}
        for name in self.names:
            rows[name] = self._row(self.of(name))
            if blend := self._blend(name):
                rows[name]["status"] = f"ok: {blend.summary}"
                rows[f"{name}: {blend.alone}"] = self._row([run.alone(name) for run in self.of(name)])
        table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="name"))
        unused = ["runs", "validation_sd", "test_sd"] if table["runs"].max() == 1 else []
        return table.drop(columns=unused).round(4).round({"seconds": 1}).rename_axis(columns=self.dataset)

    def verdict(self, *names: str, level: float = 0.05) -> Verdict:
        """Whether the validation leader, among `names` or all models, is ahead by more than noise."""
        runs = self.select(*names)
        correct = {}
        for name in runs.finished():
            right = np.concatenate([_credits(run) for run in sorted(self.of(name), key=lambda run: run.seed)])
            correct[name] = right.reshape(len(self.of(name)) // len(self.folds), -1)
        folds = np.repeat(range(len(self.folds)), [len(fold.validation) for fold in self.folds])
        failed = tuple(name for name in runs.names if name in runs.failures)
        verdict = judge(correct, text_keys(self.texts("validation")), folds, self.dataset, level, failed)
        verdict = replace(verdict, is_partial=1 < len(runs.names) < len(self.names))
        verdict = replace(verdict, measure="micro-F1") if self.corpus.several_labels else verdict
        if blend := self._blend(leader := verdict.leader):
            alone = float(np.mean([_credits(run.alone(leader)).mean() for run in self.of(leader)]))
            return replace(verdict, remark=blend.describe(f'"{leader}"', alone))
        return verdict

    def predictions(self, name: str, split: str = "test", seed: int | None = None) -> pd.DataFrame:
        """Each row's text, label, prediction and class probabilities or scores, for one seed (the first)."""
        rows = self.pooled(name, split, seed).drop(columns="alone", errors="ignore")
        labels = pd.Series(self.corpus.classes)
        for column, found in zip(("label", "prediction"), outcomes(rows, len(labels)), strict=True):
            rows[column] = tuples_of(found, labels) if found.ndim == 2 else labels[found].to_numpy()
        scores = zip(rows.filter(regex=SCORE_COLUMNS), labels, strict=False)
        rows = rows.rename(columns={column: f"{column.split('_')[0]}_{label}" for column, label in scores})
        return pd.concat([self.texts(split), rows], axis=1)

    def report(self, name: str, split: str = "test", seed: int | None = None) -> pd.DataFrame:
        """Precision, recall and F1 of each class, for one seed (the first)."""
        rows = self.pooled(name, split, seed)
        report = class_report(*outcomes(rows, len(self.corpus.classes)), self.corpus.label_names)
        return report.round(4).rename_axis(index=name, columns=f"{self.dataset}, {split} rows")

    def scores(self, name: str, split: str = "test", seed: int | None = None) -> Scores:
        """Of a model that gives probabilities, for one seed (the first): its errors, coverage and more."""
        classes, trained = self.corpus.classes, set(flat(self.corpus.train["label"]).unique().tolist())
        unseen = [label for label in classes if label not in trained]
        scores = Scores.from_table(self.pooled(name, split, seed), self.texts(split), classes, unseen)
        return replace(scores, origins=self.corpus.origins, blend=self[name].blend)

    def pooled(self, name: str, split: str, seed: int | None = None) -> pd.DataFrame:
        """One seed's `Run.predictions` over all folds, row for row with `texts(split)`."""
        self.select(name).raise_failures()
        if self.texts(split).empty:
            raise DataError(f"{self.dataset} has no {split} rows; pass another split.")
        runs = [run for run in self.of(name) if run.seed == (self[name].seed if seed is None else seed)]
        if not runs:
            raise SettingError(f'"{name}" has no run with seed {seed!r}.')
        return pd.concat([run.predictions[split] for run in runs], ignore_index=True)

    def texts(self, split: str) -> pd.Series:
        if split not in SPLITS:
            raise SettingError(f"split is one of {', '.join(SPLITS)}; not {split!r}.")
        return pd.concat([fold[split]["text"] for fold in self._rows], ignore_index=True)

    def raise_failures(self) -> None:
        """Raise TrialsFailed if any run failed. A notebook ends with this, so that it fails too."""
        if failed := [run for run in self if run.error is not None]:
            causes = "; ".join(f'"{run.name}", seed {run.seed}: {run.error}' for run in failed)
            raise TrialsFailed(f"{len(failed)} of {len(self)} runs failed. {causes}")

    def _blend(self, name: str) -> Blend | None:
        """With its mean share over the model's runs."""
        blends = [run.blend for run in self.of(name) if run.blend]
        if len(blends) < len(self.of(name)):
            return None
        return blends[0]._replace(share=float(np.mean([blend.share for blend in blends])))

    def _row(self, runs: list[Run]) -> dict[str, Any]:
        each, failed = summaries(runs), sum(run.error is not None for run in runs)
        scores = each.select_dtypes("float") * (np.nan if failed else 1)  # the survivors alone would flatter
        mean, spread = scores.mean(), scores.std()
        accuracy_range = f1_range = (np.nan, np.nan)
        micro: dict[str, Any] = {}
        if not failed and (rows := len(self.texts("test"))):
            test = pd.concat([run.predictions["test"] for run in runs], ignore_index=True)
            accuracy_range = tuple(map(float, accuracy_interval(mean["test_accuracy"], rows)))  # type: ignore[assignment]
            truth, predicted = outcomes(test, len(self.corpus.classes))
            f1_range = f1_interval(truth, predicted, len(self.corpus.classes), rows)
            if self.corpus.several_labels:
                figures = (
                    np.mean([row_credits(*run.outcomes("test")).mean() for run in runs]),
                    *set_intervals(truth, predicted, rows)[0],
                )
                micro = dict(zip(["test_micro_f1", "micro_f1_low", "micro_f1_high"], figures, strict=True))
        count = f" in {failed} of {len(runs)} runs" if len(runs) > 1 else ""
        return {
            "runs": len(runs),
            "train_accuracy": mean["train_accuracy"],
            "validation_accuracy": mean["validation_accuracy"],
            "validation_sd": spread["validation_accuracy"],
            "test_accuracy": mean["test_accuracy"],
            "test_sd": spread["test_accuracy"],
            **dict(zip(["test_low", "test_high"], accuracy_range, strict=True)),
            "test_f1": mean["test_f1"],
            **dict(zip(["f1_low", "f1_high"], f1_range, strict=True)),
            **micro,
            "seconds": mean["seconds"],
            "status": f"failed{count}: {self.failures[runs[0].name]}" if failed else "ok",
        }

    def __add__(self, other: "Runs") -> "Runs":
        if not isinstance(other, Runs):
            return NotImplemented
        if [fold.fingerprint for fold in self.folds] != [fold.fingerprint for fold in other.folds]:
            raise DataError(f"Runs on {self.dataset} and on {other.dataset} were scored on different rows.")
        if shared := [name for name in self.names if name in other.names]:
            raise SettingError(f'Both sets of runs have a model called "{shared[0]}". Rename one.')
        return self.holding([*self, *other])

    def __getitem__(self, name: str) -> Run:
        return self.of(name)[0]

    def __iter__(self) -> Iterator[Run]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        return self.table().to_string()

    def _repr_html_(self) -> str:
        return compact_html(self.table())


def _credits(run: Run) -> np.ndarray:
    return row_credits(*run.outcomes("validation"))
