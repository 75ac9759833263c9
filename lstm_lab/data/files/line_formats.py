"""Formats with a row on each line that the csv module cannot read: fastText's, text@label, and ARFF."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from lstm_lab.data.files.dialects import Lines
from lstm_lab.data.files.header import SAMPLE_ROWS
from lstm_lab.data.files.table import Record, Table, chunked
from lstm_lab.errors import DataError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*[^\s,])(?: ?,(?!\S))?")
_AT_LABEL = re.compile(r"(?s)(.*\S)@([^\W_]\w{0,30})")
_ARFF_VALUE = re.compile(
    r"""\s*+(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,'"%{][^,%\t]*+|)) *+(\t*+,|\t|%.*|$)"""
)
_ARFF_WEIGHT = re.compile(r", ?\{[\d.]+\}$")
_ARFF_NAME = re.compile(r"""(?i)@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""")
_ARFF_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def line_format_table(name: str, lines: Lines) -> Table | None:
    """None unless the file is in one of these."""

    def filled() -> Iterator[tuple[int, str]]:
        return ((number, line.strip()) for number, line in enumerate(lines(), start=1) if line.strip())

    def table(
        form: str, names: list[str], cells: Callable[[int, str], Sequence[Any]], after: int = 0
    ) -> Table:
        def records() -> Iterator[Record]:
            rows = ((at, line) for at, line in filled() if at > after and not (after and line[0] == "%"))
            return ((at, cells(at, line)) for at, line in rows)

        return Table(name, form, names, lambda: chunked(records()), unit="line")

    sample = [line for _, line in islice(filled(), SAMPLE_ROWS)]
    if next((line for line in sample if line[0] != "%"), "").lower().startswith("@relation"):
        names: list[str] = []
        for number, line in filled():
            if line.lower().startswith("@data"):
                return table("ARFF", names, lambda at, row: _arff_cells(name, at, row, len(names)), number)
            if found := _ARFF_NAME.match(line):
                names.append("".join(found.groups("")))
    marked = [_FASTTEXT_LABEL.findall(line) for line in sample]
    first = next(filter(None, marked), None)  # the first lines may have no label, but are no table's header
    is_table = not marked[0] and any(re.search(r"[,;\t] *__label__|__label__\S+\t", line) for line in sample)
    if first and 4 * sum(map(bool, marked)) > len(sample) and "," not in first[0] and not is_table:
        return table("fastText lines", ["label", "text"], _fasttext_cells)
    ends = [found[2] for line in sample if (found := _AT_LABEL.fullmatch(line))]
    if _AT_LABEL.fullmatch(sample[0]) and len(ends) >= 0.95 * len(sample) and 2 * len(set(ends)) <= len(ends):
        return table("text@label lines", ["text", "label"], _at_cells)
    return None


def _fasttext_cells(number: int, line: str) -> tuple[Any, str]:
    labels = _FASTTEXT_LABEL.findall(line)
    return labels if labels[1:] else "".join(labels), _FASTTEXT_LABEL.sub("", line).strip()


def _at_cells(number: int, line: str) -> Sequence[str]:
    return found.groups() if (found := _AT_LABEL.fullmatch(line)) else (line, "")


def _arff_cells(name: str, number: int, line: str, width: int) -> list[str]:
    cells, at, line = [], 0, _ARFF_WEIGHT.sub("", line)
    while found := _ARFF_VALUE.match(line, at):
        quoted, bare = found[1] or found[2] or "", (found[3] or "").strip()
        unescaped = re.sub(r"\\(.)", lambda escape: _ARFF_ESCAPES.get(escape[1], escape[1]), quoted)
        cells.append(unescaped or ("" if bare == "?" else bare))
        if not found[4].endswith((",", "\t")):
            break
        at = found.end()
    if line.startswith("{"):
        raise DataError(
            f"Line {number:,} of {name} is a sparse ARFF row. Use the file that still has the texts."
        )
    if not found or len(cells) != width:
        raise DataError(
            f"Line {number:,} of {name} does not hold its {width} attributes. Put each text in quotes, "
            "with a backslash before each quote inside it."
        )
    return cells
