"""What a model says about some texts, and that as a table beside the truth."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lstm_lab.errors import DataError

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


Answer = Callable[[list[str]], Answers]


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
    table.insert(0, "label", index.get_indexer(rows["label"].astype(object)))
    return table


def _part(answers: Answers, classes: pd.Index, with_scores: bool) -> pd.DataFrame:
    if answers.scores is not None and not np.isfinite(answers.scores).all():
        raise ArithmeticError("The model's scores are not all finite numbers.")
    table = pd.DataFrame({"prediction": classes.get_indexer(answers.labels.tolist())})
    if (stray := answers.labels[table["prediction"] < 0]).size:
        raise DataError(f"The model predicted {stray.tolist()[0]!r}, which is not a label of the data.")
    alone = {} if answers.alone is None else {"alone": classes.get_indexer(answers.alone.tolist())}
    if answers.scores is None:
        return table
    if not with_scores:
        return table.assign(confidence=answers.confidence, **alone)
    by_class = pd.DataFrame(answers.scores, columns=classes.get_indexer(answers.classes.tolist()))
    by_class = by_class.reindex(columns=range(len(classes)), fill_value=_OF_AN_UNSEEN_CLASS[answers.kind])
    return table.join(by_class.add_prefix(f"{answers.kind}_")).assign(**alone)
