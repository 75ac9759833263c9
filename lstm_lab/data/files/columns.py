"""Which columns hold the text and the label: those asked for, or else the evident ones."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import pandas as pd

from lstm_lab.data.files import limits
from lstm_lab.data.files.names import BOOKKEEPING, LABEL_NAMES, TEXT_NAMES, words_of
from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import folded, listing
from lstm_lab.errors import DataError

Column = str | int  # a name, or a position from 1
Columns = Column | Sequence[Column] | None
TrainedOn = Mapping[str, Any] | None  # an earlier reading's `columns`

_PROFILED_ROWS = 2000
_LETTERS = re.compile(r"[^\W\d_]{2}|[^\x00-\x7f]")
_CODE = re.compile(
    r"(?=.*[\d@/_])[!-~]+|\d\d? \w{3,9} \d{4}|[\w ,]{4,20}\d:\d\d:\d\d[\w +-]{0,12}"
)  # an id, an address or a date


class NoLabelColumn(DataError):
    """The source has texts, and nothing that could be their labels."""


@dataclass
class Profile:
    """What one column is like."""

    position: int
    name: str
    values: pd.Series
    is_container: bool = False  # it held lists or objects

    @cached_property
    def filled(self) -> pd.Series:
        return self.values[self.values.str.strip() != ""]

    @cached_property
    def sample(self) -> list[str]:
        return self.filled.iloc[:: len(self.filled) // _PROFILED_ROWS + 1].str.strip().tolist()

    @cached_property
    def length(self) -> float:
        return float(self.values.str.len().mean())

    @cached_property
    def keys(self) -> set[str]:
        """The different values, folded; of very many, enough to show that they are too many."""
        return set(map(folded, self.filled.unique()[: 10 * limits.CLASSES].tolist()))

    @property
    def is_bookkeeping(self) -> bool:
        return not BOOKKEEPING.isdisjoint(words_of(self.name))

    @property
    def repeats_itself(self) -> bool:
        return len(self.keys) <= min(limits.CLASSES, max(2, 0.75 * len(self.filled)))

    @cached_property
    def could_be_text(self) -> bool:
        worded = sum(bool(_LETTERS.search(cell)) and not _CODE.fullmatch(cell) for cell in self.sample)
        return 2 * worded > len(self.sample) and not self.is_bookkeeping

    @property
    def is_few_words(self) -> bool:
        """Whether it is single words that keep returning, as labels are."""
        single = all(" " not in cell and len(cell) < 20 for cell in self.sample)
        return single and len(self.keys) < len(self.filled) and self.repeats_itself

    @property
    def could_be_label(self) -> bool:
        return len(self.keys) >= 2 and self.repeats_itself and not self.is_bookkeeping


def as_list(columns: Columns) -> list[Column]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]


def wanted_names(trained_on: TrainedOn, *asked: Columns) -> set[str]:
    """Every name or position that was asked for or is preferred, folded."""
    columns = [*asked, *(trained_on or {}).values()]
    return {folded(column) for each in columns for column in as_list(each)}


def locate(table: Table, column: Column, option: str) -> int:
    """The position from 0 of a column that the user named."""
    found = [] if isinstance(column, Integral) else _called(table, str(column))
    if len(found) > 1:
        positions = " or ".join(str(position + 1) for position in found)
        raise DataError(f"{table.name} has several columns called {column!r}. Pass {option} {positions}.")
    if found:
        return found[0]
    if str(column).strip().isdecimal() and 1 <= int(column) <= len(table.names):
        return int(column) - 1
    raise DataError(
        f"{table.name} has no column {column!r}. Its columns are {listing(table.names, most=20)}; "
        f"pass {option} with a name, or a position from 1 to {len(table.names)}."
    )


def choose_text(table: Table, free: list[Profile], trained_on: TrainedOn) -> list[int]:
    """The evident text columns among those that have no other part to play."""
    if not free:
        raise DataError(f"{table.name} has no column left for the text. Check --label and --group.")
    if table.doubt:
        raise table.doubt
    if not (plain := [each for each in free if not each.is_container]):
        raise DataError(
            f"{table.name} has lists or objects where its texts should be. Give each row one string."
        )
    if len(table.names) == 1:
        return [0]
    free = plain
    worded = [each for each in free if each.could_be_text]
    prose = [each for each in worded if not each.is_few_words]
    preferred = _preferred(table, trained_on, "text", free if table.header else prose)
    # A made-up name says little about another file, so alone it only settles a tie.
    if preferred and (table.header or len(preferred) > 1):
        return preferred
    plainly_named = [each for each in free if folded(each.name) in TEXT_NAMES[0]]
    candidates = plainly_named or _best_named(worded, TEXT_NAMES[:2]) or prose
    if len(candidates) > 1:
        unnamed = not plainly_named and not _best_named(worded, TEXT_NAMES[:2])
        candidates = [each for each in candidates if not each.is_few_words] or candidates
        candidates.sort(key=lambda each: -each.length)
        varied = [each for each in candidates if not each.repeats_itself]
        if len(varied) == 1 and (varied[0] is candidates[0] or len(free) == 2):
            candidates = varied
        elif unnamed and all(candidates[0].length >= 2.5 * each.length for each in candidates[1:]):
            candidates = candidates[:1]
    if len(candidates) == 1:
        return [candidates[0].position]
    if preferred:
        return preferred
    if candidates:
        raise DataError(
            f"The text in {table.name} could be {_options(candidates)}. Choose with --text "
            "(text= in Python), once for each column to read."
        )
    raise DataError(f"No column of {table.name} looks like text. Pass --text with one of {_options(free)}.")


def choose_label(table: Table, free: list[Profile], trained_on: TrainedOn, classes: Collection[str]) -> int:
    """The evident label column. `classes` are the folded labels of a model or a training file, if any."""
    matching = [
        each for each in free if 2 * sum(folded(v) in classes for v in each.sample) > len(each.sample)
    ]
    if preferred := _preferred(table, trained_on, "label", free if table.header else matching):
        return preferred[0]
    possible = [each for each in matching if not each.is_bookkeeping]
    if not classes:
        possible = [each for each in free if each.could_be_label]
    chosen_in_prodigy = {"accept", "answer"} <= {each.name for each in free if each.keys}
    candidates = (
        [each for each in free if chosen_in_prodigy and each.name == "accept"]
        or [each for each in free if folded(each.name) in LABEL_NAMES[0]]
        or _best_named(possible, LABEL_NAMES)
        or _best_named(free, LABEL_NAMES[:3], whole=True)
        or possible
        # A lone column of one value, or of very many, is refused later in plainer words.
        or [each for each in free if len(free) == 1 and 0 < len(each.keys) < len(each.filled) and not classes]
    )
    if len(candidates) == 1:
        return candidates[0].position
    if candidates:
        options = _options(candidates, lambda each: f"{len(each.keys):,} values")
        raise DataError(
            f"The label in {table.name} could be {options}. Choose with --label (label= in Python)."
        )
    if not free:
        raise NoLabelColumn(
            f"{table.name} has no column for the labels. Add one, set apart by a comma, a semicolon or a tab."
        )
    kind = "holds the known labels" if classes else "looks like labels"
    raise NoLabelColumn(f"No column of {table.name} {kind}. Pass --label with one of {_options(free)}.")


def named_as_labels(profiles: list[Profile], tiers: int = len(LABEL_NAMES)) -> list[Profile]:
    return _best_named(profiles, LABEL_NAMES[:tiers])


def _called(table: Table, name: str) -> list[int]:
    exact = [at for at, each in enumerate(table.names) if each == name]
    return exact or [at for at, each in enumerate(table.names) if folded(each) == folded(name)]


def _preferred(table: Table, trained_on: TrainedOn, role: str, allowed: list[Profile]) -> list[int]:
    found = [_called(table, str(name)) for name in as_list((trained_on or {}).get(role))]
    positions = {each.position for each in allowed}
    return (
        [each[0] for each in found] if all(len(each) == 1 and each[0] in positions for each in found) else []
    )


def _best_named(profiles: list[Profile], tiers: list[frozenset[str]], whole: bool = False) -> list[Profile]:
    """The columns in the first tier that has any: by the whole name, then by its last word."""
    spellings: list[Callable[[str], str]] = [folded, lambda name: "".join(words_of(name)[-1:])]
    for spell in spellings[: 1 if whole else 2]:
        for tier in tiers:
            if found := [each for each in profiles if spell(each.name) in tier]:
                return found
    return []


def _options(profiles: list[Profile], detail: Callable[[Profile], str] | None = None) -> str:
    described = [
        f"{listing([each.name])} (position {each.position + 1}{', ' + detail(each) if detail else ''})"
        for each in sorted(profiles, key=lambda each: each.position)[:12]
    ]
    return " or ".join(described) + (" or another" if len(profiles) > 12 else "")
