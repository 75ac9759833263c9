"""One model's answers on labelled rows, and the tables drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files.origins import Origin, with_origins
from lstm_lab.evaluation.answers import Answers, answer_table, outcomes
from lstm_lab.evaluation.blends import Blend
from lstm_lab.evaluation.metrics import (
    accuracy_interval,
    class_report,
    most_confused,
    row_credits,
    set_intervals,
)
from lstm_lab.support.label_sets import flat, tuples_of

THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
TOP, _MANY_FOR_TOP = 3, 6
FEW_CLASSES = 20  # of more, tables and figures show the weakest


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """`truth` and `predicted` are positions in `classes`: the model's, and the `unseen` ones."""

    classes: list[Any]
    unseen: list[Any]
    texts: pd.Series
    truth: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    origins: Sequence[Origin] = ()
    trained_rows: int = 0  # how many of the rows the model had learnt from
    blend: Blend | None = None
    accuracy_alone: float | None = None  # of a blend's network
    top_accuracy: float | None = None  # of many classes, how often the label is among the likeliest three
    needs_person: np.ndarray | None = None

    @classmethod
    def of(cls, model: Any, rows: pd.DataFrame) -> "Scores":
        """Score the columns `text` and `label`. A label that the model does not know counts as an error."""
        known, likeliest, doubted = model.classes_.tolist(), list[Any](), list[Any]()
        unseen = sorted(set(flat(rows["label"]).unique().tolist()) - set(known), key=str)

        def answer(texts: list[str]) -> Answers:
            answers = model.answer(texts)
            likeliest.append(best_classes(answers.scores, TOP) if len(known) >= _MANY_FOR_TOP else None)
            doubted.append(answers.needs_person)
            return answers

        table = answer_table(answer, rows, known + unseen, with_scores=False)
        scores = cls.from_table(table, rows["text"], known + unseen, unseen)
        found: dict[str, Any] = {"blend": getattr(model, "blend_", None)}
        if "alone" in table:
            found["accuracy_alone"] = float((table["alone"] == table["label"]).mean())
        if likeliest and likeliest[0] is not None and not scores.several:
            found["top_accuracy"] = float(
                (np.concatenate(likeliest) == scores.truth[:, None]).any(axis=1).mean()
            )
        if doubted and doubted[0] is not None:
            found["needs_person"] = np.concatenate(doubted)
        return replace(scores, **found)

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, texts: pd.Series, classes: list[Any], unseen: list[Any]
    ) -> "Scores":
        """From an `answer_table` of a model that gives probabilities."""
        by_class, (truth, predicted) = table.filter(like="probability_"), outcomes(table, len(classes))
        confidence = table["confidence"] if "confidence" in table else by_class.max(axis=1)
        scores = cls(classes, unseen, texts.reset_index(drop=True), truth, predicted, confidence.to_numpy())
        if by_class.shape[1] < _MANY_FOR_TOP or scores.several:
            return scores
        return replace(
            scores,
            top_accuracy=float((best_classes(by_class.to_numpy(), TOP) == truth[:, None]).any(axis=1).mean()),
        )

    @property
    def several(self) -> bool:
        """Whether a text may have several labels. `truth` and `predicted` then have a column for each."""
        return self.truth.ndim == 2

    @property
    def rows(self) -> int:
        return len(self.truth)

    @property
    def includes_trained_rows(self) -> bool:
        return self.trained_rows > 0

    @property
    def correct(self) -> np.ndarray:
        """With several labels, whether all are right."""
        return (self.truth == self.predicted).reshape(self.rows, -1).all(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The accuracy's 95% interval."""
        low, high = accuracy_interval(self.accuracy, self.rows)
        return float(low), float(high)

    @property
    def macro_f1(self) -> float:
        """The plain mean of F1 over the classes that occur or are predicted."""
        return float(self._report["f1"].iloc[-2])

    @property
    def micro_f1(self) -> float:
        """F1 over all labels at once. With one label a text, that is the accuracy."""
        return float(row_credits(self.truth, self.predicted).mean())

    @cached_property
    def f1_intervals(self) -> dict[str, list[float]]:
        """With several labels, the 95% intervals of `micro_f1` and `macro_f1`."""
        bounds = set_intervals(self.truth, self.predicted, self.rows).tolist() if self.several else []
        return dict(zip(["micro_f1", "macro_f1"], bounds, strict=False))

    @property
    def kept(self) -> dict[str, Any] | None:
        """Of a model with a target accuracy: the share of rows that need no person, and their accuracy."""
        if self.needs_person is None:
            return None
        right = self.correct[~self.needs_person]
        accuracy = float(right.mean()) if len(right) else None
        interval = None if accuracy is None else [*map(float, accuracy_interval(accuracy, len(right)))]
        return {
            "rows": len(right),
            "share": len(right) / self.rows,
            "accuracy": accuracy,
            "interval": interval,
        }

    def remarks(self) -> list[str]:
        """On the scores that only some models have."""
        lines = []
        if self.several:
            lines.append(
                "Micro-F1 {:.3f} ({:.3f} to {:.3f}) and macro-F1 {:.3f} ({:.3f} to {:.3f}), ".format(
                    self.micro_f1,
                    *self.f1_intervals["micro_f1"],
                    self.macro_f1,
                    *self.f1_intervals["macro_f1"],
                )
                + "with 95% intervals. Accuracy counts an answer only if all of its labels are right."
            )
        if self.top_accuracy is not None:
            lines.append(
                f"Top-{TOP} accuracy {self.top_accuracy:.1%} (the label is among the likeliest {TOP})."
            )
        if (kept := self.kept) and kept["rows"]:
            lines.append(
                f"It answers {kept['share']:.1%} of the rows without a person, and {kept['accuracy']:.1%} of "
                "those " + "are right (95% interval {:.1%} to {:.1%}).".format(*kept["interval"])
            )
        return lines + ["It marks every row for a person."] * bool(kept and not kept["rows"])

    @property
    def majority_rate(self) -> float:
        """The accuracy of always answering these rows' commonest class."""
        return float(pd.Series(self._labels(self.truth)).value_counts().max() / self.rows)

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy over the groups of `reliability`."""
        groups = self.reliability()
        return float(np.average((groups["confidence"] - groups["accuracy"]).abs(), weights=groups["rows"]))

    def per_class(self) -> pd.DataFrame:
        """Precision, recall and F1. A class without rows here has none: it was not evaluated."""
        table = self._report.iloc[:-2].copy()
        table.loc[(table["rows"] == 0).to_numpy(), ["precision", "recall", "f1"]] = np.nan
        return table

    def reliability(self) -> pd.DataFrame:
        """Mean confidence and accuracy in up to ten equally large groups, from the least confident up."""
        count = int(np.clip(self.rows // 30, 1, 10))
        groups = np.searchsorted(np.quantile(self.confidence, np.arange(1, count) / count), self.confidence)
        rows = pd.DataFrame({"confidence": self.confidence, "accuracy": self.correct}).groupby(groups)
        return rows.mean().assign(rows=rows.size()).reset_index(drop=True)

    def coverage(self) -> pd.DataFrame:
        """The share of rows kept, and their accuracy, if less confident answers are left to a person."""
        kept = {least: self.correct[self.confidence >= least] for least in THRESHOLDS}
        table = {
            least: (len(right), len(right) / self.rows, right.mean() if len(right) else np.nan)
            for least, right in kept.items()
        }
        columns = ["rows", "share kept", "accuracy"]
        return pd.DataFrame.from_dict(table, "index", columns=columns).rename_axis("confidence at least")

    def errors(self, count: int | None = 10) -> pd.DataFrame:
        """The surest wrong answers, each text once, by line number and with the row's own columns.

        None gives every wrong row, repeats too.
        """
        wrong = np.flatnonzero(~self.correct)
        wrong = wrong[np.argsort(-self.confidence[wrong], kind="stable")]
        wrong = wrong if count is None else self.texts[wrong].drop_duplicates().index[:count]
        columns = {
            "label": self._labels(self.truth[wrong]),
            "prediction": self._labels(self.predicted[wrong]),
        }
        table = self.texts[wrong].to_frame("text").assign(**columns, confidence=self.confidence[wrong])
        return with_origins(table, self.origins)

    def most_confused(self, count: int = 10) -> pd.DataFrame:
        """The commonest mistakes: a `label`, the `prediction` that it got, and in how many `rows`.

        With several labels, none is given in place of another.
        """
        single = [each[:0, 0].astype(int) if self.several else each for each in (self.truth, self.predicted)]
        pairs, labels = most_confused(*single).head(count), np.array(self.classes, dtype=object)
        return pairs.assign(label=labels[pairs["label"]], prediction=labels[pairs["prediction"]])

    def as_json(self) -> dict[str, Any]:
        by_class = self.per_class()
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.interval),
            "macro_f1": self.macro_f1,
            "micro_f1": self.micro_f1,
            **{f"{name}_interval": bounds for name, bounds in self.f1_intervals.items()},
            f"top_{TOP}_accuracy": self.top_accuracy,
            "kept": self.kept,
            "majority_rate": self.majority_rate,
            "calibration_error": self.calibration_error,
            "unseen_labels": [str(label) for label in self.unseen],
            "includes_trained_rows": self.includes_trained_rows,
            "trained_rows": self.trained_rows,
            "blend": self.blend and {"linear_share": self.blend.share, "accuracy_alone": self.accuracy_alone},
            "most_confused": self.most_confused()
            .astype({"label": str, "prediction": str})
            .to_dict("records"),
            "per_class": by_class.astype(object).where(by_class.notna(), None).to_dict("index"),
        }

    def __repr__(self) -> str:
        by_class = self.per_class()
        shown = by_class.sort_values("rows", ascending=False, kind="stable")
        if len(shown) > FEW_CLASSES:
            shown = shown.sort_values("f1", kind="stable").head(FEW_CLASSES)
        lines = [
            "Accuracy {:.1%} (95% interval {:.1%} to {:.1%}) ".format(self.accuracy, *self.interval)
            + f"on {self.rows:,} rows. Macro-F1 {self.macro_f1:.3f}.",
            *self.remarks(),
            *(
                [self.blend.describe("The model", self.accuracy_alone, " accuracy" * self.several)]
                if self.blend
                else []
            ),
            f"Always answering the commonest {'set of labels' if self.several else 'class'} scores "
            f"{self.majority_rate:.1%}.\n",
            shown.rename(index=printable).to_string(float_format="{:.3f}".format, na_rep="-"),
        ]
        if len(shown) < len(by_class):
            lines.append(f"Those are the {len(shown)} weakest of {len(by_class):,} classes.")
        if len(self.classes) > 2 and len(pairs := self.most_confused(5)):
            mistakes = (f"{printable(a)} as {printable(b)} ({n:,})" for a, b, n in pairs.to_numpy())
            lines.append(f"Most often mistaken: {'; '.join(mistakes)}.")
        return "\n".join(lines)

    def _labels(self, numbers: np.ndarray) -> np.ndarray:
        return (
            tuples_of(numbers, self.classes)
            if self.several
            else np.array(self.classes, dtype=object)[numbers]
        )

    @cached_property
    def _report(self) -> pd.DataFrame:
        return class_report(self.truth, self.predicted, [str(label) for label in self.classes])


def best_classes(scores: np.ndarray, count: int) -> np.ndarray:
    """[rows, count] the columns with the highest scores, highest first."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


def printable(label: Any, most: int = 40) -> str:
    """A label on one short line, for a terminal or a figure."""
    name = "".join(sign if sign.isprintable() else " " for sign in str(label))
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
