"""One model's answers on labelled rows, and the tables drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lstm_lab.data.files.origins import Origin, with_origins
from lstm_lab.evaluation.answers import answer_table
from lstm_lab.evaluation.blends import Blend
from lstm_lab.evaluation.metrics import accuracy_interval, class_report, most_confused

THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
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

    @classmethod
    def of(cls, model: Any, rows: pd.DataFrame) -> Self:
        """Score the columns `text` and `label`. A label that the model does not know counts as an error."""
        known = model.classes_.tolist()
        unseen = sorted(set(rows["label"].unique().tolist()) - set(known), key=str)
        table = answer_table(model.answer, rows, known + unseen, with_scores=False)
        alone = float((table["alone"] == table["label"]).mean()) if "alone" in table else None
        scores = cls.from_table(table, rows["text"], known + unseen, unseen)
        return replace(scores, blend=getattr(model, "blend_", None), accuracy_alone=alone)

    @classmethod
    def from_table(cls, table: pd.DataFrame, texts: pd.Series, classes: list[Any], unseen: list[Any]) -> Self:
        """From an `answer_table` of a model that gives probabilities."""
        confidence = (
            table["confidence"] if "confidence" in table else table.filter(like="probability_").max(axis=1)
        )
        columns = (column.to_numpy() for column in (table["label"], table["prediction"], confidence))
        return cls(classes, unseen, texts.reset_index(drop=True), *columns)

    @property
    def rows(self) -> int:
        return len(self.truth)

    @property
    def includes_trained_rows(self) -> bool:
        return self.trained_rows > 0

    @property
    def correct(self) -> np.ndarray:
        return self.truth == self.predicted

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
    def majority_rate(self) -> float:
        """The accuracy of always answering these rows' commonest class."""
        return float(np.bincount(self.truth).max() / self.rows)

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

    def errors(self, count: int = 10) -> pd.DataFrame:
        """The surest wrong answers, each text once, by line number and with the row's own columns."""
        wrong = np.flatnonzero(~self.correct)
        wrong = wrong[np.argsort(-self.confidence[wrong], kind="stable")]
        wrong = self.texts[wrong].drop_duplicates().index[:count]
        labels = np.array(self.classes, dtype=object)
        columns = {"label": labels[self.truth[wrong]], "prediction": labels[self.predicted[wrong]]}
        table = self.texts[wrong].to_frame("text").assign(**columns, confidence=self.confidence[wrong])
        return with_origins(table, self.origins)

    def most_confused(self, count: int = 10) -> pd.DataFrame:
        """The commonest mistakes: a `label`, the `prediction` that it got, and in how many `rows`."""
        pairs, labels = (
            most_confused(self.truth, self.predicted).head(count),
            np.array(self.classes, dtype=object),
        )
        return pairs.assign(label=labels[pairs["label"]], prediction=labels[pairs["prediction"]])

    def as_json(self) -> dict[str, Any]:
        by_class = self.per_class()
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.interval),
            "macro_f1": self.macro_f1,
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
            *([self.blend.describe("The model", self.accuracy_alone)] if self.blend else []),
            f"Always answering the commonest class scores {self.majority_rate:.1%}.\n",
            shown.rename(index=printable).to_string(float_format="{:.3f}".format, na_rep="-"),
        ]
        if len(shown) < len(by_class):
            lines.append(f"Those are the {len(shown)} weakest of {len(by_class):,} classes.")
        if len(self.classes) > 2 and len(pairs := self.most_confused(5)):
            mistakes = (f"{printable(a)} as {printable(b)} ({n:,})" for a, b, n in pairs.to_numpy())
            lines.append(f"Most often mistaken: {'; '.join(mistakes)}.")
        return "\n".join(lines)

    @cached_property
    def _report(self) -> pd.DataFrame:
        return class_report(self.truth, self.predicted, [str(label) for label in self.classes])


def printable(label: Any, most: int = 40) -> str:
    """A label on one short line, for a terminal or a figure."""
    name = "".join(sign if sign.isprintable() else " " for sign in str(label))
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
