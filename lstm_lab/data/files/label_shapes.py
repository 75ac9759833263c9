"""Labels that are not one plain value: a column for each class, several in a cell, or withdrawn."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from lstm_lab.data.files.columns import Profile, named_as_labels
from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import NUMBER, folded, listing
from lstm_lab.errors import DataError

_TICKS = {"true": "1", "false": "0", "": "0"}
_LIST_IN_A_CELL = re.compile(r"""(?s)[\[{(].*['"\d]\s*[, ]\s*['"\d].*[\]})]""")
JOINED = " | "  # between the names of the columns that make one label
_MOST_SPELLINGS = 10
_JOINS = "|;,#"
_VERDICTS = {"accept", "reject", "ignore"}


def several_labels(table: Table, number: int, column: str, otherwise: str = "") -> DataError:
    return DataError(
        f"{table.unit.title()} {number:,} of {table.name} has several labels in {column}, and a model learns "
        f"one label for each text. Keep one for each row{otherwise}."
    )


def check_single(table: Table, name: str, spellings: list[str], first_numbers: np.ndarray) -> None:
    """Refuse cells such as a|b and ['a', 'b']. In a path such as billing|late, each part has its place."""
    for spelling, number in zip(spellings, first_numbers, strict=True):
        if spelling[-1:] in "])}" and spelling[:1] in "[{" and _LIST_IN_A_CELL.fullmatch(spelling[:2000]):
            raise several_labels(table, number, repr(name))
    for join in _JOINS:
        parts = [
            [folded(part) for part in spelling.split(join) if part.strip()] or [""] for spelling in spellings
        ]
        firsts, later = {each[0] for each in parts}, {part for each in parts for part in each[1:]}
        decimals = len(later) == 1 and all(map(NUMBER.fullmatch, later))  # 3,5 stars
        if 2 * len(later & firsts) > len(later) and not decimals:
            at = next(at for at, each in enumerate(parts) if firsts.intersection(each[1:]))
            advice = f", or if {listing([spellings[at]])} is one label, write it without {join!r}"
            raise several_labels(table, first_numbers[at], repr(name), advice)


def class_columns(table: Table, free: list[Profile], classes: Collection[str]) -> list[Profile]:
    """The columns of ones and zeros that stand for a class each, if that is evidently how rows are labelled.

    `classes` are the folded labels of a model or a training file, if any.
    """
    few = (each for each in free if 0 < len(each.keys) <= _MOST_SPELLINGS and not each.is_bookkeeping)
    # A line of totals, or a stray n/a, does not make such a column something else.
    states = {each.position: found for each in few if (found := _states(each)).notna().mean() >= 0.9}
    if classes:
        known = [each for each in free if each.position in states and folded(each.name) in classes]
        return known if len(known) > 1 else []
    flags = [each for each in free if each.position in states and states[each.position].nunique() == 2]
    rivals = [each for each in free if each.position not in states and each.could_be_label]
    if len(flags) < 2 or not table.header or named_as_labels(rivals):
        return []
    counts = sum(states[each.position].fillna(0) for each in flags)
    if len(flags) > 3 and not np.all(counts == 1):  # one of the columns may be about something else
        stray = next((each for each in flags if np.all(counts - states[each.position] == 1)), None)
        if stray:
            flags, counts = [each for each in flags if each is not stray], counts - states[stray.position]
    exclusive, named = np.mean(counts == 1) >= 0.8, named_as_labels(flags)
    if named and (len(flags) == 2 or (named_as_labels(flags, 2) and np.any(counts != 1))):
        return []
    if exclusive and rivals:
        raise DataError(
            f"The label in {table.name} could be {listing(each.name for each in rivals)}, or a column for "
            f"each class, {JOINED.join(each.name for each in flags)!r}. "
            "Choose with --label (label= in Python)."
        )
    return flags if exclusive or named else []


def from_class_columns(table: Table, flags: list[Profile], numbers: np.ndarray) -> pd.Series:
    """Each row's class, under the names of those columns."""
    names, states = [each.name for each in flags], pd.concat(map(_states, flags), axis=1)
    ticks = states.eq(1).mul(states.notna().all(axis=1), axis=0)
    if ((counts := ticks.sum(axis=1)) > 1).any():
        number = numbers[(counts > 1).idxmax()]
        raise several_labels(table, number, listing(names), ", or learn one of those columns with --label")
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
