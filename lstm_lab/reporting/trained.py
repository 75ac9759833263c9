"""What `train` found: the models, their scores on held-out rows, and which to use."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_lab.data import Corpus
from lstm_lab.errors import in_python_terms
from lstm_lab.evaluation.calibration import FEWEST_ROWS
from lstm_lab.evaluation.scores import Scores, printable
from lstm_lab.evaluation.verdict import Verdict
from lstm_lab.experiments import Runs

BASELINE, BLEND, ENCODER_BASELINE = "Baseline", "Blend", "Encoder, linear"
_LITTLE_DATA = 20_000  # training rows


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """`model` is the one that was asked for, and the first of `models`. Scores go by the models' names."""

    runs: Runs
    folder: Path | None = None
    report: Path | None = None

    @property
    def corpus(self) -> Corpus:
        return self.runs.corpus

    @property
    def models(self) -> dict[str, Any]:
        return {run.name: run.model for run in self.runs}

    @property
    def name(self) -> str:
        return self.runs.names[0]

    @property
    def model(self) -> Any:
        return self.models[self.name]

    @cached_property
    def validation(self) -> dict[str, Scores]:
        return self._scores("validation")

    @cached_property
    def test(self) -> dict[str, Scores]:
        """Empty without a test split."""
        return self._scores("test") if len(self.corpus.test) else {}

    @property
    def split(self) -> str:
        """The rows that `scores` are of."""
        return "test" if self.test else "validation"

    def _scores(self, split: str) -> dict[str, Scores]:
        found = {name: self._scored.scores(name, split) for name in self._scored.names}
        if rule := self.model.handover_:
            own = found[self.name]
            found[self.name] = replace(
                own, needs_person=rule.applied(own.confidence, self.model.knows(own.texts.tolist()))
            )
        return found

    @cached_property
    def _scored(self) -> Runs:
        """The runs, and after a blend its network alone."""
        first, *others = self.runs
        return self.runs.holding([first, *([first.alone(first.blend.alone)] if first.blend else []), *others])

    @property
    def scores(self) -> Scores:
        """Of `model`, on the test rows, or without any on the validation rows."""
        return (self.test or self.validation)[self.name]

    @cached_property
    def verdict(self) -> Verdict:
        """Which model is more accurate on the validation rows, and whether by more than noise."""
        return replace(self.runs.verdict(), remark="")

    def conclusions(self) -> list[str]:
        """The verdict and what follows from it, in plain words."""
        own, lines = self.validation[self.name], []
        subject = "blend" if self.name == BLEND else self.name
        if BASELINE in self.models and self.name != BASELINE:
            winner = self.runs.verdict(self.name, BASELINE).winner
            switch = 'To save the baseline instead, train again with --model baseline (model="baseline").'
            if winner == BASELINE:
                lines.append(f"The baseline wins. {switch}")
            elif winner:
                lines.append(f"The {subject} beats the baseline.")
            else:
                lines.append(f"These rows cannot tell the {subject} from the simpler baseline. {switch}")
            lines.append(repr(self.verdict))
            by_f1 = max(self.models, key=lambda name: self.validation[name].macro_f1)
            if self.validation[by_f1].macro_f1 > self.validation[self.verdict.leader].macro_f1:
                lines.append(
                    f'By validation macro-F1, in which small classes count equally, "{by_f1}" leads.'
                )
        if not self.test:
            lines.append(
                "Nothing was measured on a test split. The validation rows helped to choose this model, so "
                "their scores are a little high."
            )
        if self.model.handover_:
            lines.append(self.model.handover_.describe())
        lines += [f"On the {self.split} rows: {remark}" for remark in self.scores.remarks()]
        if own.blend:
            lines.append(
                own.blend.describe(
                    "The model", self.validation[own.blend.alone].micro_f1, " micro-F1" * own.several
                )[:-1]
                + " on the validation rows. To keep only that, train with -p ngram_shortcut false "
                "(ngram_shortcut=False)."
            )
        if (
            ENCODER_BASELINE not in self.models
            and self.name != BASELINE
            and len(self.corpus.train) < _LITTLE_DATA
        ):
            lines.append(
                'With so few rows, --preset pretrained (preset="pretrained") is likely to help if the '
                "texts are in English. It downloads an encoder of 90 MB."
            )
        if own.interval[0] <= own.majority_rate and not own.several:
            lines.append(
                f'"{self.name}" is not clearly more accurate than always answering the commonest class '
                f"({own.majority_rate:.1%} of the validation rows)."
            )
        if absent := [printable(label) for label, rows in own.per_class()["rows"].items() if not rows]:
            named = ", ".join(absent[:5]) + (f" and {len(absent) - 5:,} more" if absent[5:] else "")
            lines.append(f"The validation scores say nothing about classes without rows there: {named}.")
        if self.model.calibrate and own.rows < FEWEST_ROWS:
            lines.append(
                f"Confidence is not calibrated: that takes {FEWEST_ROWS} validation rows, not {own.rows}. "
                "Add rows, or raise the validation share."
            )
        return lines

    def table(self) -> pd.DataFrame:
        """One row for each model. `test_low` and `test_high` bound a 95% interval for its test accuracy."""
        rows = {
            name: {
                "seed": self._scored[name].seed,
                "dataset": self.corpus.name,
                "train_accuracy": self._scored[name].accuracy("train"),
                "validation_accuracy": self.validation[name].accuracy,
                "validation_macro_f1": self.validation[name].macro_f1,
                **({"validation_micro_f1": self.validation[name].micro_f1} if self.scores.several else {}),
                **(_test_columns(self.test[name]) if self.test else {}),
                "seconds": round(self._scored[name].record["seconds"], 1),
            }
            for name in self._scored.names
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("name")

    def summary(self) -> pd.DataFrame:
        """The main scores, formatted for reading, above the majority-class rate."""
        columns = {}
        for split, scores in [("validation", self.validation), ("test", self.test)][: 1 + bool(self.test)]:
            rate = f"{scores[self.name].majority_rate:.1%}"
            columns[f"{split} accuracy"] = [*(f"{each.accuracy:.1%}" for each in scores.values()), rate]
            if self.scores.several:
                columns[f"{split} micro-F1"] = [*(f"{each.micro_f1:.3f}" for each in scores.values()), ""]
            columns[f"{split} macro-F1"] = [*(f"{each.macro_f1:.3f}" for each in scores.values()), ""]
        if self.test and not self.scores.several:
            intervals = ("{:.1%} to {:.1%}".format(*each.interval) for each in self.test.values())
            columns["test accuracy, 95% interval"] = [*intervals, ""]
        return pd.DataFrame(columns, [*self.validation, "Majority class"]).rename_axis(
            columns=f"seed {self.runs[self.name].seed}"
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "saved": self.name,
            "model": self.folder and str(self.folder),
            "report": self.report and str(self.report),
            "leader": self.verdict.leader,
            "winner": self.verdict.winner,
            "conclusions": self.conclusions(),
            "splits": {split: len(rows) for split, rows in self.corpus.splits.items()},
            "handover": (rule := self.model.handover_) and {**rule._asdict(), "kept": self.scores.kept},
            "majority_rate": self.scores.majority_rate,
            "models": (table := self.table().astype(object)).where(table.notna(), None).to_dict("index"),
        }

    def __repr__(self) -> str:
        return "\n\n".join([self.summary().to_string(), "\n".join(self.conclusions())]).strip()

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(in_python_terms(line))}</p>" for line in self.conclusions())
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.summary().to_html()}{paragraphs}</div>'


def _test_columns(scores: Scores) -> dict[str, float]:
    (low, high), columns = scores.interval, {"test_accuracy": scores.accuracy}
    columns |= {"test_low": low, "test_high": high, "test_macro_f1": scores.macro_f1}
    for name, (low, high) in scores.f1_intervals.items():
        columns |= {f"test_{name}": getattr(scores, name), f"{name}_low": low, f"{name}_high": high}
    return columns
