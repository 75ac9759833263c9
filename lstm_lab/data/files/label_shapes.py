"""Labels that are not one plain value: a column for each class, or withdrawn."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd

from lstm_lab.data.files.columns import Profile, named_as_labels
from lstm_lab.data.files.several_labels import EITHER_WAY
from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import folded, listing
from lstm_lab.errors import DataError
from lstm_lab.support.label_sets import tuples_of

_TICKS = {"true": "1", "false": "0", "": "0"}
JOINED = " | "  # between the names of the columns that make one label
_MOST_SPELLINGS = 10
_VERDICTS = {"accept", "reject", "ignore"}


def class_columns(
    table: Table, free: list[Profile], classes: Collection[str], several: bool | None
) -> list[Profile]:
    """The columns of ones and zeros that stand for a class each, if that is evidently how rows are labelled.

    `classes` are the folded labels of a model or a training file, if any.
    """
    few = (each for each in free if 0 < len(each.keys) <= _MOST_SPELLINGS and not each.is_bookkeeping)
    # A line of totals, or a stray n/a, does not make such a column something else.
    states = {each.position: found for each in few if (found := _states(each)).notna().mean() >= 0.9}
    if classes:
        known = [each for each in free if each.position in states and folded(each.name) in classes]
        if (
            several
            and len(known) > 1
            and (absent := sorted(set(classes) - {folded(each.name) for each in known}))
        ):
            table.notes.append(
                f"No column stands for {listing(absent)}, so no row counts as having those labels."
            )
        return known if len(known) > 1 else []
    flags = [each for each in free if each.position in states and states[each.position].nunique() == 2]
    rivals = [each for each in free if each.position not in states and each.could_be_label]
    named_rivals = named_as_labels(rivals)
    if several and len(flags) > 1 and not any(set("|;,[") & set("".join(each.keys)) for each in named_rivals):
        return flags
    if len(flags) < 2 or not table.header or named_rivals:
        return []
    counts = sum(states[each.position].fillna(0) for each in flags)
    if len(flags) > 3 and not np.all(counts == 1):  # one of the columns may be about something else
        stray = next((each for each in flags if np.all(counts - states[each.position] == 1)), None)
        if stray:
            flags, counts = [each for each in flags if each is not stray], counts - states[stray.position]
    exclusive, named = np.mean(counts == 1) >= 0.8, named_as_labels(flags)
    if named and (len(flags) == 2 or (named_as_labels(flags, 2) and np.any(counts != 1))):
        return []
    if several is None and len(flags) > 2 and not rivals and np.any(counts > 1):
        return flags
    if several is None and not (exclusive or named):
        raise DataError(
            f"The label in {table.name} could be any of {listing(each.name for each in [*rivals, *flags])}. "
            "Choose with --label (label= in Python), or learn all the columns of ones and zeros with "
            f"{EITHER_WAY[0]}."
        )
    if exclusive and rivals:
        raise DataError(
            f"The label in {table.name} could be {listing(each.name for each in rivals)}, or a column for "
            f"each class, {JOINED.join(each.name for each in flags)!r}. "
            "Choose with --label (label= in Python)."
        )
    return flags if exclusive or named else []


def from_class_columns(
    table: Table, flags: list[Profile], numbers: np.ndarray, several: bool | None
) -> pd.Series:
    """Each row's class under the names of those columns, or if some have several, a list in JSON."""
    names, states = [each.name for each in flags], pd.concat(map(_states, flags), axis=1)
    if (
        states.isna().mean(axis=None) > 0.2 and several is not False
    ):  # they hold labels, such as a first and a second
        rows = zip(*(each.values.str.strip() for each in flags), strict=True)
        return pd.Series(
            [json.dumps([*filter(None, row)]) for row in rows], states.index, "str", JOINED.join(names)
        )
    ticks = states.eq(1).mul(complete := states.notna().all(axis=1), axis=0)
    counts = ticks.sum(axis=1)
    if several is False and (counts > 1).any():
        raise DataError(
            f"{table.unit.title()} {numbers[(counts > 1).idxmax()]:,} of {table.name} has several labels in "
            f"{listing(names)}. Keep one for each row, or learn one of those columns with --label."
        )
    if several or (counts > 1).any():
        labels = pd.Series(
            [*map(json.dumps, tuples_of(ticks.to_numpy(bool), names))], ticks.index, dtype="str"
        )
        return labels.where(complete, "").rename(JOINED.join(names))
    labels = pd.Series(np.array(names)[ticks.to_numpy().argmax(axis=1)], ticks.index, dtype="str")
    return labels.where(counts == 1, "").rename(JOINED.join(names))


def withdrawn(profiles: list[Profile], label: str) -> tuple[pd.Series, Collection[str]] | None:
    """Prodigy's `answer` column, and the answers under which a row's label does not hold."""
    answer = next((each for each in profiles if each.name == "answer" and each.keys), None)
    if answer is None or not answer.keys <= _VERDICTS:
        return None
    # Under `accept` stands what the person chose, and not a suggestion that they may have skipped.
    return answer.values, {"answer": {"ignore"}, "accept": {"reject"}}.get(label, {"reject", "ignore"})


def _states(column: Profile) -> pd.Series:
    """1 or 0 for each row, or NaN where the cell says neither."""
    codes, spellings = pd.factorize(column.values)
    numbers = pd.to_numeric([_TICKS.get(folded(each), folded(each)) for each in spellings], errors="coerce")
    return pd.Series(np.where(np.isin(numbers, (0, 1)), numbers, np.nan)[codes], column.values.index)
