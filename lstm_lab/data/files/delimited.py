"""CSV, TSV and their kin, and files of one text a line."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import islice
from operator import not_
from typing import Any, NamedTuple

from lstm_lab.data.files import limits
from lstm_lab.data.files.decoding import LINE_END
from lstm_lab.data.files.dialects import (
    SEPARATORS,
    Dialect,
    Lines,
    find_dialect,
    fit_of,
    swallowed_rows,
)
from lstm_lab.data.files.formulas import count_changes, unguarded
from lstm_lab.data.files.header import Header, find_header, has_coded_column, numbered_names
from lstm_lab.data.files.names import TEXT_NAMES
from lstm_lab.data.files.table import Chunk, Record, Table, chunked
from lstm_lab.data.files.values import counted, folded
from lstm_lab.errors import DataError

_TABLE_SUFFIXES = (".csv", ".tsv")
_CONSISTENT = 0.9
_MOST_LINES_OF_A_LONE_CELL, _MOST_STRAY_PAIRS = 20, 2


def delimited_table(name: str, lines: Lines, suffix: str, wanted: Set[str], labelled: bool) -> Table:
    """Without `labelled`, a file that is not evidently a table is one text a line, commas and all."""
    dialect = find_dialect(lines)
    sample = dialect.sample(lines())
    header = find_header(name, sample, wanted)
    fit = fit_of(sample)
    promised = suffix in _TABLE_SUFFIXES
    if header and len(header.cells) > 1 and header.named and (promised or fit.share >= 0.5):
        is_table = True
    elif labelled:
        is_table = fit.share > 0
    elif fit.share >= _CONSISTENT or (header and promised and len(header.cells) > 1 and fit.share >= 0.5):
        unspaced = fit_of(Dialect(dialect.separator).sample(lines())).unspaced
        evident = (
            dialect.separator == "\t" or (promised and unspaced) or any(map(str.isdigit, wanted - {"1"}))
        )
        # "Hi, where is it" and "Hello, it is late" are sentences, though their first words keep returning.
        words_count = unspaced or header is not None or promised
        is_table = evident or has_coded_column(sample[1:] if header else sample, words_count)
    else:
        is_table = False
    if not is_table or (header and len(header.cells) == 1):
        return _single_column(name, lines, promised, wanted)

    names = [*unguarded(header.cells)] if header else numbered_names(fit.width)
    firsts = [cells[0] for _, cells in sample[1:] if len(cells) == len(names) + 1 and cells[-1]]
    if header and len(set(filter(str.isdecimal, firsts))) == len(sample) - 1 > 0:
        names.insert(0, "")  # R gives its row numbers no heading
    # Some programs end every row but the header with a separator.
    surplus = [cells[len(names) :] for _, cells in sample if len(cells) == fit.width]
    widest = len(names) if any(map(any, surplus)) else max(fit.width, len(names))
    notes = header.notes if header else []
    if spans := _spanning_rows(dialect, lines):
        for first, last in swallowed_rows(dialect, lines, fit.width):
            if last - first > 1:
                raise _stray_quotes(name, first, last)
        notes.append(_spanning_note(spans))
    data = [cells for number, cells in sample if not header or number > header.number]
    plain = Counter(len(cells) for cells in data if len(cells) > 1 and not _spaced(cells))
    usual = max(plain, key=plain.__getitem__, default=len(names))
    records = partial(_records, name, lines, dialect, header, len(names), widest, usual, notes)
    return Table(
        name,
        "delimited text",
        names,
        lambda: _unguarded(_without_blank_end(records(), lambda cells: not any(cells), len(names)), notes),
        header=header is not None,
        separator=dialect.separator,
        unit="line",
        doubt=None if header else _torn_texts(name, dialect, lines),
        notes=notes,
    )


def _unguarded(records: Iterable[Record], notes: list[str]) -> Iterator[Chunk]:
    changed = 0
    for chunk in chunked(records):
        plain = [*map(unguarded, chunk.columns)]
        changed += sum(map(count_changes, chunk.columns, plain))
        yield Chunk(chunk.numbers, plain)
    note = f"Took off the apostrophe that kept a spreadsheet from running {counted(changed, 'cell')}."
    if changed and note not in notes:
        notes.append(note)


def _torn_texts(name: str, dialect: Dialect, lines: Lines) -> DataError | None:
    """Without a header, an unquoted separator in every text looks like one more column."""
    sample = Dialect(dialect.separator, "none").sample(lines())
    columns = list(zip(*(cells for _, cells in sample), strict=False))

    def mostly(cells: Sequence[str], pattern: str) -> bool:
        return sum(bool(re.match(pattern, cell)) for cell in cells) >= 0.8 * len(cells)

    def is_coded(cells: Sequence[str]) -> bool:
        return has_coded_column([(0, [cell]) for cell in cells])

    spaced = [mostly(cells, r" +[^\s\"']") for cells in columns]
    for at in range(1, len(columns) if len(columns) > 2 and dialect.separator != "\t" else 0):
        # Where every separator has a space after it, the space says nothing.
        alone = not all(spaced[1:]) or not is_coded(columns[at])
        if (
            spaced[at]
            and alone
            and not is_coded(columns[at - 1])
            and not mostly(columns[at - 1], r"\s*[\"']|\s*\S*\d\S*$")
        ):
            error = _too_wide(name, sample[0][0], len(columns), len(columns) - 1, dialect)
            return DataError(
                f"{error} If these really are {len(columns)} columns, name the text's with --text."
            )
    return None


def _records(
    name: str,
    lines: Lines,
    dialect: Dialect,
    header: Header | None,
    width: int,
    widest: int,
    usual: int,
    notes: list[str],
) -> Iterator[Record]:
    start, short, first_short = header.number if header else 0, 0, 0
    for number, cells in dialect.parse(lines()):
        if number <= start:
            continue
        if cells is None:
            raise DataError(
                f"Line {number:,} of {name} has an unclosed quote, text after a closing quote, or a cell "
                f"far beyond the limit of {limits.TEXT_CHARACTERS:,} characters. "
                'Put the whole cell in quotes, and write each quote within it as "".'
            )
        # Where most rows leave the last columns out, a comma in a text would fill one of them.
        if usual < len(cells) <= width and len(cells) - _spaced(cells) == usual:
            raise _too_wide(name, number, len(cells), usual, dialect)
        if len(cells) > width:
            if any(cells[width:]) or (len(cells) > widest and any(cells)):
                raise _too_wide(name, number, len(cells), width, dialect)
            del cells[width:]
        elif len(cells) < width:
            if len(cells) <= 1 and not "".join(cells).strip():
                continue
            short, first_short = short + 1, first_short or number
            cells += [""] * (width - len(cells))
        yield number, cells
    note = (
        f"Filled {counted(short, 'line')} of fewer than {width} fields with empty cells "
        f"(first: line {first_short:,})."
    )
    if short and note not in notes:
        notes.append(note)


def _spaced(cells: Sequence[str]) -> int:
    """How many cells start as the rest of a sentence does after its comma."""
    return sum(cell[:1] == " " and not cell.isspace() for cell in cells[1:])


def _too_wide(name: str, number: int, found: int, width: int, dialect: Dialect) -> DataError:
    return DataError(
        f"Line {number:,} of {name} has {found} fields, not {width}. "
        f"Put quotes around texts that hold {SEPARATORS[dialect.separator]}."
    )


class _Spans(NamedTuple):
    """The rows that take several lines: how many, and the first one's lines and cells."""

    rows: int
    first: int
    last: int
    cells: list[str]


def _spanning_rows(dialect: Dialect, lines: Lines) -> _Spans | None:
    if not any(dialect.quote in line for line in lines()):
        return None
    found = (row for row in dialect.parse(lines()) if LINE_END.search("".join(row[1] or [])))
    number, cells = next(found, (0, None))
    if cells is None:
        return None
    last = number + len(LINE_END.findall(" ".join(cells)))
    return _Spans(1 + sum(1 for _ in found), number, last, cells)


def _spanning_note(spans: _Spans) -> str:
    return (
        f"Read {counted(spans.rows, 'row')} with line breaks between quotes "
        f"(first: lines {spans.first:,} to {spans.last:,})."
    )


def _stray_quotes(name: str, first: int, last: int) -> DataError:
    return DataError(
        f"Lines {first:,} to {last:,} of {name} lie between two quotes, but look like rows of their own. "
        "If they are, remove those quotes; if they are one text, save the file as xlsx or JSON Lines."
    )


def _single_column(name: str, lines: Lines, promised: bool, wanted: Set[str]) -> Table:
    dialect = Dialect(",")
    quoted = promised and all(cells is not None and len(cells) <= 1 for _, cells in dialect.parse(lines()))
    spans = _spanning_rows(dialect, lines) if quoted else None
    if spans and _may_be_stray(spans, lines):
        raise _stray_quotes(name, spans.first, spans.last)

    def rows() -> Iterator[Record]:
        if quoted:
            return ((number, cells or []) for number, cells in dialect.parse(lines()))
        stripped = (line.rstrip("\r\n") for line in lines())
        return ((number, [line] if line else []) for number, line in enumerate(stripped, start=1))

    header = find_header(name, list(islice((row for row in rows() if row[1]), 2)), wanted)
    # In a plain list, a first line such as "review" is a text like any other.
    headings = set(wanted).union(*TEXT_NAMES) if promised else {"text", *wanted}
    if header and folded(header.cells[0]) not in headings:
        header = None
    start = header.number if header else 0
    return Table(
        name,
        "delimited text" if quoted else "lines of text",
        header.cells if header else numbered_names(1),
        lambda: chunked(_without_blank_end((row for row in rows() if row[0] > start), not_, 1)),
        header=header is not None,
        unit="line",
        notes=[_spanning_note(spans)] if spans else [],
    )


def _may_be_stray(spans: _Spans, lines: Lines) -> bool:
    """One column gives no widths to go by. A program that quotes leaves other traces than two lone quotes."""
    cell, length = spans.cells[0], spans.last - spans.first + 1
    if spans.rows == 1 and (cell[-1].isdigit() or length > _MOST_LINES_OF_A_LONE_CELL):  # as in 15"
        return True
    quotes = sum(line.count('"') for line in lines())
    if (
        quotes > 2 * spans.rows
        or spans.rows > _MOST_STRAY_PAIRS
        or "" in map(str.strip, LINE_END.split(cell))
    ):
        return False
    return length > 2 or "," not in cell


def _without_blank_end(
    rows: Iterable[Record], is_blank: Callable[[Any], bool], width: int
) -> Iterator[Record]:
    """Blank rows between others stay, so that results line up with the input. Those at the end do not."""
    first, blanks = 0, 0
    for number, cells in rows:
        if is_blank(cells):
            first, blanks = first if blanks else number, blanks + 1
            continue
        if blanks:
            yield from ((first + offset, [""] * width) for offset in range(blanks))
            blanks = 0
        yield number, cells
