"""What a model says about some texts, and that as a table beside the truth."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lstm_lab.errors import DataError
from lstm_lab.support.label_sets import as_tuples, holds_sets, indicator, tuples_of

SCORE_COLUMNS = r"^(probability|score)_"
_CELLS_AT_ONCE, _ROWS_AT_ONCE = 2_000_000, 50_000
_OF_AN_UNSEEN_CLASS = {"probability": 0.0, "score": -1e300}


class Answers(NamedTuple):
    """`scores` has a column for each of `classes`. Another library's estimator may give none."""

    labels: np.ndarray
    confidence: np.ndarray | None
    scores: np.ndarray | None
    classes: np.ndarray
    kind: str = "probability"  # or "score"
    alone: np.ndarray | None = None  # of a blend, the labels that its network would give
    needs_person: np.ndarray | None = None  # of a model with a target accuracy


Answer = Callable[[list[str]], Answers]


def as_answers(predicted: Any, classes: Any) -> np.ndarray:
    """What an estimator's `predict` gave, as a label or a tuple of labels for each text."""
    if len(getattr(predicted, "shape", ())) == 2:
        return tuples_of(
            np.asarray(predicted.toarray() if sparse.issparse(predicted) else predicted, bool), classes
        )
    return as_tuples(predicted) if holds_sets(predicted) else np.asarray(predicted)


def positions(labels: Any, classes: pd.Index) -> np.ndarray:
    """As a table holds them: a number, or for several labels a string such as "[0, 5]"."""
    if not holds_sets(labels):
        return classes.get_indexer(pd.Index(labels, dtype=object))
    codes, distinct = pd.factorize(np.asarray(labels))
    return np.array([json.dumps(row.nonzero()[0].tolist()) for row in indicator(distinct, classes)], object)[
        codes
    ]


def outcomes(table: pd.DataFrame, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A table's labels and predictions, as the metrics take them."""
    columns = [table["label"], table["prediction"]]
    if table.empty or not isinstance(columns[0].iloc[0], str):
        return columns[0].to_numpy(), columns[1].to_numpy()
    coded = map(pd.factorize, columns)
    truth, predicted = (indicator([*map(json.loads, sets)], range(n_classes))[codes] for codes, sets in coded)
    return truth, predicted


def answer_table(answer: Answer, rows: pd.DataFrame, classes: list[Any], with_scores: bool) -> pd.DataFrame:
    """Each row's `label` and `prediction` as positions in `classes`, and then a score for each class.

    Without those scores, whose table may not fit in memory, it has the `confidence`. A blend's table
    ends with `alone`, the prediction of its network.
    """
    if rows.empty:
        return pd.DataFrame(columns=["label", "prediction"])
    index, texts = pd.Index(classes, dtype=object), rows["text"].tolist()
    step = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(classes) + 1)
    parts = [_part(answer(texts[at : at + step]), index, with_scores) for at in range(0, len(texts), step)]
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "label", positions(rows["label"], index))
    return table


def _part(answers: Answers, classes: pd.Index, with_scores: bool) -> pd.DataFrame:
    if answers.scores is not None and not np.isfinite(answers.scores).all():
        raise ArithmeticError("The model's scores are not all finite numbers.")
    table = pd.DataFrame({"prediction": positions(answers.labels, classes)})
    if (stray := answers.labels[table["prediction"] == -1]).size:
        raise DataError(f"The model predicted {stray.tolist()[0]!r}, which is not a label of the data.")
    alone: dict[str, Any] = {} if answers.alone is None else {"alone": positions(answers.alone, classes)}
    if answers.scores is None:
        return table
    if not with_scores:
        return table.assign(confidence=answers.confidence, **alone)
    by_class = pd.DataFrame(answers.scores, columns=classes.get_indexer(answers.classes.tolist()))
    by_class = by_class.reindex(columns=range(len(classes)), fill_value=_OF_AN_UNSEEN_CLASS[answers.kind])
    if holds_sets(answers.labels):  # it does not follow from the scores alone
        alone["confidence"] = answers.confidence
    return table.join(by_class.add_prefix(f"{answers.kind}_")).assign(**alone)
