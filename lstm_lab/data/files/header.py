"""Which row of a sheet or a delimited file, if any, names the columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from lstm_lab.data.files.names import KNOWN_NAMES, LABEL_NAMES, TEXT_NAMES, words_of
from lstm_lab.data.files.table import Record
from lstm_lab.data.files.values import NUMBER, counted, folded, listing
from lstm_lab.errors import DataError

SAMPLE_ROWS = 1000
_MOST_TITLE_ROWS = 20
_ROWS_THAT_SHOW_EVERY_CLASS = 200  # if none of them is alone in its class
_NAMED = 3  # the vote of a usual or a requested column name
_ENOUGH = 2
_SURVEY_COLUMNS = ("startdate", "enddate", "recordeddate", "responseid")
_NAME_LIKE = re.compile(r"[^\d].{0,39}(?<![.!。\uff01])")


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    named: bool  # whether it holds a usual or a requested name, and does not merely differ from the rows
    notes: list[str]


class _Column:
    """What the values below a possible header are like."""

    def __init__(self, values: Sequence[str]) -> None:
        filled = [value for value in values if value]
        self.counts = Counter(filled)
        self.numeric = bool(filled) and sum(map(bool, map(NUMBER.fullmatch, filled))) >= 0.9 * len(filled)
        rare = sum(count == 1 for count in self.counts.values())
        self.categorical = bool(filled) and rare <= 0.25 * len(filled)
        lengths = sorted(map(len, filled)) or [0]
        self.short_length = lengths[len(lengths) // 10]
        self.prose = not self.numeric and lengths[len(lengths) // 2] >= 12


def find_header(name: str, sample: Sequence[Record], wanted: Collection[str]) -> Header | None:
    """The header among the first filled rows. `wanted` are folded names that the caller is looking for."""
    rows = [[folded(cell[:200]) for cell in cells] for _, cells in sample]
    if survey := _survey_headings(rows):
        skipped = f"Skipped {counted(survey[-1], 'more line')} of headings beside the header."
        return Header(sample[survey[-1]][0], list(sample[survey[0]][1]), True, [skipped])
    usual_width = median_high([*map(len, rows)] or [0])
    best: tuple[int, int, int] | None = None
    data_rows = 0
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if usual_width > 1 and len(row) == 1:
            continue
        # Files that were glued together repeat their header, which must not make it look like data.
        below = rows[position + 1 :]
        if KNOWN_NAMES.issuperset(row) or 5 * below.count(row) <= len(below):
            below = [other for other in below if other != row]
        votes = _votes(row, below, wanted, may_recur=not data_rows and (best is None or best[1] < _NAMED))
        doubtful = data_rows > 0 or len(row) > usual_width > 1
        if votes >= (_NAMED + 1 if doubtful else _ENOUGH) and (len(row) > 1 or position == 0):
            candidate = (sum(map(bool, row)), votes, position)
            best = max(best or candidate, candidate)
        data_rows += votes < 0
        if data_rows == 3 or (best and data_rows):
            break
    if best is None:
        return None
    position = best[2]
    above = listing((" ".join(cells).strip() for _, cells in sample[:position]), most=2)
    notes = [f"Skipped {counted(position, 'line')} above the header: {above}."] if position else []
    named = any(cell in KNOWN_NAMES or cell in wanted for cell in rows[position])
    number, cells = sample[position]
    recurs = any(
        cell and cell == value
        for other in rows[position + 1 :]
        if other != rows[position]
        for cell, value in zip(rows[position], other, strict=False)
    )
    repeated = rows[position] in rows[position + 1 :] and not recurs  # as in files that were glued together
    if not repeated and _could_be_a_row(
        cells, [row for _, row in sample[position + 1 :]], wanted, recurs, named
    ):
        raise DataError(
            f"Line {number:,} of {name}, {listing(cells, most=4)}, could be a header or a row. If it is "
            "the header, name a column with --text; if it is a row, put a header such as text,label above it."
        )
    if not named or (recurs and len(KNOWN_NAMES.intersection(rows[position])) < 2):
        notes.append(
            f"Took line {number:,} for the header: {listing(cells, most=4)}. "
            "If it is data, put a header such as text,label above it."
        )
    return Header(number, list(cells), named, notes)


def _survey_headings(rows: list[list[str]]) -> range | None:
    """In Qualtrics's exports, the header's position and those of the lines that describe it again."""
    for at, row in enumerate(rows[2:_MOST_TITLE_ROWS], start=2):
        if any(cell.startswith('{"importid"') for cell in row):
            return range(at - 2, at + 1)
    for at, (names, labels) in enumerate(pairwise(rows[:_MOST_TITLE_ROWS])):
        spaced = {label.replace(" ", "") for label in labels if " " in label}
        if spaced.intersection(names, _SURVEY_COLUMNS):
            return range(at, at + 2)
    return None


def _could_be_a_row(
    cells: Sequence[str], below: list[Sequence[str]], wanted: Collection[str], recurs: bool, named: bool
) -> bool:
    """Whether a first row that passed for a header is as likely a short text with its label."""
    plain = [folded(cell) for cell in cells]
    if len(cells) != 2 or any(cell in wanted or cell in TEXT_NAMES[0] | LABEL_NAMES[0] for cell in plain):
        return False
    columns = [[row[at].strip() for row in below if at < len(row)] for at in range(2)]
    labels = min(range(2), key=lambda at: (len(set(columns[at])), sum(map(len, columns[at]))))
    if named:
        misplaced = plain[labels] in TEXT_NAMES[1] and " " in plain[1 - labels]
        return (recurs or misplaced) and not KNOWN_NAMES.issuperset(plain)
    if any("_" in cell or not KNOWN_NAMES.isdisjoint(words_of(cell)[-1:]) for cell in cells):
        return False
    if len(below) >= _ROWS_THAT_SHOW_EVERY_CLASS and 1 not in Counter(columns[labels]).values():
        return False
    return _style(cells[labels].strip()) in set(map(_style, columns[labels]))


def _style(cell: str) -> tuple[bool, ...]:
    return cell.islower(), cell.isupper(), cell.isascii(), any(map(str.isdigit, cell))


def has_coded_column(sample: Sequence[Record], words_count: bool = True) -> bool:
    """Whether some column holds numbers or a few repeated values, as no piece of a sentence would."""
    columns = zip(*([cell.strip() for cell in cells] for _, cells in sample), strict=False)
    return any(
        column.numeric or (words_count and column.categorical and not column.prose)
        for column in map(_Column, columns)
    )


def numbered_names(width: int) -> list[str]:
    return ["text"] if width == 1 else [f"column {position}" for position in range(1, width + 1)]


def _votes(row: list[str], below: list[list[str]], wanted: Collection[str], may_recur: bool) -> int:
    """Above zero, the evidence that the row is a header; below zero, that it is data.

    With `may_recur`, one telling name excuses another that is also a value below it, as in text,spam.
    """
    columns = [_Column([other[at] for other in below if at < len(other)]) for at in range(len(row))]
    filled = [cell for cell in row if cell]
    if len(filled) > 1 and filled == [*map(str, range(len(filled)))] and any(each.prose for each in columns):
        return _ENOUGH  # 0, 1, 2: how pandas saves columns without names
    names = {cell for cell in filled if cell in KNOWN_NAMES or (cell in wanted and not cell.isdigit())}
    telling = any(cell in names and cell not in each.counts for cell, each in zip(row, columns, strict=True))
    votes, shorter_than_prose = 0, False
    for cell, column in zip(row, columns, strict=True):
        if not cell:
            continue
        if cell in column.counts and len(row) > 1:
            if may_recur and cell in names and cell in wanted:
                votes += 1
            elif not (may_recur and telling) or NUMBER.fullmatch(cell):
                votes -= _NAMED
        elif cell in names:
            votes += _NAMED
        elif NUMBER.fullmatch(cell):
            votes -= 1
        elif column.prose:
            shorter_than_prose |= len(cell) < column.short_length and bool(_NAME_LIKE.fullmatch(cell))
        elif column.numeric or column.categorical:
            votes += 1
    is_a_survey = votes > 0 and any(cell.endswith("?") for cell in row)
    return votes + (shorter_than_prose or is_a_survey)
