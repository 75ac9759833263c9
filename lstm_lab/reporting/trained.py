"""What `train` found: the models, their scores on held-out rows, and which to use."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data import Corpus, text_keys
from lstm_lab.estimator import TextModel
from lstm_lab.evaluation.calibration import FEWEST_ROWS
from lstm_lab.evaluation.scores import Scores, printable
from lstm_lab.evaluation.verdict import Verdict, judge
from lstm_lab.experiments import Run, Runs

BASELINE = "Baseline"


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """`model` is the one that was asked for, and the first of `models`. Scores go by the models' names."""

    corpus: Corpus
    models: dict[str, TextModel]
    seconds: dict[str, float]
    train: dict[str, Scores]  # of a sample, when there are many rows
    validation: dict[str, Scores]
    test: dict[str, Scores]
    folder: Path | None = None
    report: Path | None = None

    @property
    def name(self) -> str:
        return next(iter(self.models))

    @property
    def model(self) -> TextModel:
        return self.models[self.name]

    @property
    def scores(self) -> Scores:
        """Of `model`, on the test rows."""
        return self.test[self.name]

    @cached_property
    def verdict(self) -> Verdict:
        """Which model is more accurate on the validation rows, and whether by more than noise."""
        correct = {name: scores.correct[None] for name, scores in self.validation.items()}
        texts = text_keys(self.corpus.validation["text"])
        return judge(correct, texts, np.zeros(len(texts), dtype=int), self.corpus.name)

    def conclusions(self) -> list[str]:
        """The verdict and what follows from it, in plain words."""
        own, lines = self.validation[self.name], []
        if self.name != BASELINE:
            switch = 'To save the baseline instead, train again with --model baseline (model="baseline").'
            if self.verdict.winner == BASELINE:
                lines.append(f"The baseline wins. {switch}")
            elif self.verdict.winner:
                lines.append(f"The {self.name} beats the baseline.")
            else:
                lines.append(f"These rows cannot tell the {self.name} from the simpler baseline. {switch}")
            lines.append(repr(self.verdict))
            if share := getattr(self.model, "shortcut_share_", 0):
                lines.append(
                    f"{share:.0%} of the {self.name}'s logits come from its n-gram shortcut, a linear model. "
                    "For the recurrent layers alone, give train -p ngram_shortcut false "
                    "(ngram_shortcut=False)."
                )
            by_f1 = max(self.models, key=lambda name: self.validation[name].macro_f1)
            if self.validation[by_f1].macro_f1 > self.validation[self.verdict.leader].macro_f1:
                lines.append(
                    f'By validation macro-F1, in which small classes count equally, "{by_f1}" leads.'
                )
        if own.interval[0] <= own.majority_rate:
            lines.append(
                f'"{self.name}" is not clearly more accurate than always answering the commonest class '
                f"({own.majority_rate:.1%} of the validation rows)."
            )
        if absent := [printable(label) for label, rows in own.per_class()["rows"].items() if not rows]:
            named = ", ".join(absent[:5]) + (f" and {len(absent) - 5:,} more" if absent[5:] else "")
            lines.append(f"The validation scores say nothing about classes without rows there: {named}.")
        if self.model.calibrate and own.rows < FEWEST_ROWS:
            lines.append(
                f"Confidence is not calibrated: that takes {FEWEST_ROWS} validation rows, not {own.rows}."
            )
        return lines

    def table(self) -> pd.DataFrame:
        """One row for each model. `test_low` and `test_high` bound a 95% interval for its test accuracy."""
        rows = {
            name: {
                "seed": model.random_state,
                "dataset": self.corpus.name,
                "train_accuracy": self.train[name].accuracy,
                "validation_accuracy": self.validation[name].accuracy,
                "validation_macro_f1": self.validation[name].macro_f1,
                "test_accuracy": self.test[name].accuracy,
                **dict(zip(["test_low", "test_high"], self.test[name].interval, strict=True)),
                "test_macro_f1": self.test[name].macro_f1,
                "seconds": round(self.seconds[name], 1),
            }
            for name, model in self.models.items()
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("name")

    def summary(self) -> pd.DataFrame:
        """The main scores, formatted for reading, above the majority-class rate."""
        columns = {}
        for split, scores in (("validation", self.validation), ("test", self.test)):
            rate = f"{scores[self.name].majority_rate:.1%}"
            columns[f"{split} accuracy"] = [*(f"{each.accuracy:.1%}" for each in scores.values()), rate]
            columns[f"{split} macro-F1"] = [*(f"{each.macro_f1:.3f}" for each in scores.values()), ""]
        intervals = ("{:.1%} to {:.1%}".format(*each.interval) for each in self.test.values())
        columns["test accuracy, 95% interval"] = [*intervals, ""]
        return pd.DataFrame(columns, [*self.models, "Majority class"])

    @cached_property
    def runs(self) -> Runs:
        """For `lstm_lab.plot`: the histories, and the test rows of at most the commonest classes."""
        charted, dataset = self.scores.charted, printable(self.corpus.name, 60)
        names = [printable(self.scores.classes[position], 24) for position in charted]
        if len(set(names)) < len(names):
            names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
        if len(charted) < len(self.scores.classes):
            names, dataset = [*names, "(another)"], f"{dataset} ({len(charted)} commonest classes)"
        place = np.full(len(self.scores.classes), len(charted))
        place[charted] = np.arange(len(charted))
        kept = np.isin(self.scores.truth, charted)
        every_class = pd.DataFrame({"text": "", "label": range(len(names))})
        test = pd.DataFrame({"text": self.scores.texts, "label": place[self.scores.truth]})[kept]
        corpus = Corpus(
            dataset, every_class, test[:0], test, display_names=dict(enumerate(names)), keep_twins=True
        )
        runs = []
        for name, model in self.models.items():
            scores = self.test[name]
            rows = corpus.test[["label"]].assign(prediction=place[scores.predicted[kept]])
            rows = rows.join(pd.DataFrame(scores.probabilities[kept]).add_prefix("probability_"))
            record, history = {"best_epoch": getattr(model, "best_epoch_", None)}, vars(model).get("history_")
            runs.append(Run(name, 0, dataset, record=record, predictions={"test": rows}, history=history))
        return Runs(corpus, [corpus], runs)

    def as_json(self) -> dict[str, Any]:
        return {
            "saved": self.name,
            "model": self.folder and str(self.folder),
            "report": self.report and str(self.report),
            "leader": self.verdict.leader,
            "winner": self.verdict.winner,
            "conclusions": self.conclusions(),
            "splits": {split: len(rows) for split, rows in self.corpus.splits.items()},
            "majority_rate": self.scores.majority_rate,
            "models": self.table().to_dict("index"),
        }

    def __repr__(self) -> str:
        return "\n\n".join([self.summary().to_string(), "\n".join(self.conclusions())]).strip()

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in self.conclusions())
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.summary().to_html()}{paragraphs}</div>'
