"""CSV, TSV and their kin, and files of one text a line."""

from collections.abc import Iterable, Iterator, Set
from functools import partial
from itertools import islice

from lstm_lab.data.files.cells import counted, folded
from lstm_lab.data.files.dialects import SEPARATORS, Dialect, Lines, find_dialect, fit_of
from lstm_lab.data.files.header import Header, find_header, has_coded_column, numbered_names
from lstm_lab.data.files.table import Record, Table, chunked
from lstm_lab.errors import DataError

_TABLE_SUFFIXES = (".csv", ".tsv")
_CONSISTENT = 0.9


def delimited_table(name: str, lines: Lines, suffix: str, wanted: Set[str], labelled: bool) -> Table:
    """Without `labelled`, a file that is not evidently a table is one text a line, commas and all."""
    dialect = find_dialect(lines)
    sample = dialect.sample(lines())
    header = find_header(sample, wanted)
    fit = fit_of(sample)
    promised = suffix in _TABLE_SUFFIXES
    if header and len(header.cells) > 1 and header.named and (promised or fit.share >= 0.5):
        is_table = True
    elif labelled:
        is_table = fit.share > 0
    elif fit.share >= _CONSISTENT or (header and promised and len(header.cells) > 1 and fit.share >= 0.5):
        evident = (
            dialect.separator == "\t" or (promised and fit.unspaced) or any(map(str.isdigit, wanted - {"1"}))
        )
        is_table = evident or has_coded_column(sample[1:] if header else sample)
    else:
        is_table = False
    if not is_table or (header and len(header.cells) == 1):
        return _single_column(name, lines, promised, wanted)

    names = header.cells if header else numbered_names(fit.width)
    # Some programs end every row but the header with a separator.
    surplus = [cells[len(names) :] for _, cells in sample if len(cells) == fit.width]
    widest = len(names) if any(map(any, surplus)) else max(fit.width, len(names))
    notes = header.notes if header else []
    records = partial(_records, name, lines, dialect, header, len(names), widest, notes)
    return Table(
        name,
        "delimited text",
        names,
        lambda: chunked(records()),
        header=header is not None,
        separator=dialect.separator,
        unit="line",
        notes=notes,
    )


def _records(
    name: str,
    lines: Lines,
    dialect: Dialect,
    header: Header | None,
    width: int,
    widest: int,
    notes: list[str],
) -> Iterator[Record]:
    start, short, first_short = header.number if header else 0, 0, 0
    for number, cells in dialect.parse(lines()):
        if number <= start:
            continue
        if cells is None:
            raise DataError(
                f"Line {number:,} of {name} has a quote that is not closed, or text after a closing quote. "
                'Put the whole cell in quotes, and write each quote within it as "".'
            )
        if len(cells) > width:
            if any(cells[width:]) or (len(cells) > widest and any(cells)):
                raise DataError(
                    f"Line {number:,} of {name} has {len(cells)} fields, not {width}. "
                    f"Put quotes around texts that hold {SEPARATORS[dialect.separator]}."
                )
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


def _single_column(name: str, lines: Lines, promised: bool, wanted: Set[str]) -> Table:
    dialect = Dialect(",")
    quoted = promised and all(cells is not None and len(cells) <= 1 for _, cells in dialect.parse(lines()))

    def rows() -> Iterator[Record]:
        if quoted:
            return ((number, cells or []) for number, cells in dialect.parse(lines()))
        stripped = (line.rstrip("\r\n") for line in lines())
        return ((number, [line] if line else []) for number, line in enumerate(stripped, start=1))

    header = find_header(list(islice((row for row in rows() if row[1]), 2)), wanted)
    if header and not promised and folded(header.cells[0]) not in {"text", *wanted}:
        header = None  # in a plain list, a first line such as "review" is a text like any other
    start = header.number if header else 0
    return Table(
        name,
        "delimited text" if quoted else "lines of text",
        header.cells if header else numbered_names(1),
        lambda: chunked(_with_inner_blanks(row for row in rows() if row[0] > start)),
        header=header is not None,
        unit="line",
    )


def _with_inner_blanks(rows: Iterable[Record]) -> Iterator[Record]:
    """A blank line is an empty text, so that results line up with the input; at the end it is nothing."""
    first_blank = 0
    for number, cells in rows:
        if not cells:
            first_blank = first_blank or number
            continue
        if first_blank:
            yield from ((blank, [""]) for blank in range(first_blank, number))
            first_blank = 0
        yield number, cells
