"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lstm_lab.data.files import limits
from lstm_lab.data.files.dialects import Lines
from lstm_lab.data.files.header import numbered_names
from lstm_lab.data.files.names import KNOWN_NAMES
from lstm_lab.data.files.packed import Sheet, chosen_part
from lstm_lab.data.files.table import Chunk, Table, chunked
from lstm_lab.data.files.values import SpeltFloat, cell_text, listing
from lstm_lab.errors import DataError

JSON_LINES = "JSON Lines"
_DECODER = json.JSONDecoder(parse_float=SpeltFloat)
_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WHOLE_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:.*\}$')
_DOCUMENT_START = re.compile(r'\[\s*(\{\s*("|$)|$)|\{$')


def json_table(name: str, lines: Lines, suffix: str, sheet: Sheet) -> Table | None:
    """None unless the file is JSON."""
    first, *second = islice(filter(None, map(str.strip, lines())), 2)
    by_line = bool(_WHOLE_OBJECT.match(first))
    if _DOCUMENT_START.match(first) or (suffix == ".json" and not by_line and first[0] in "[{"):
        return _document_table(name, _decoded("".join(lines()), name, 0), sheet)
    if not by_line and suffix not in _SUFFIXES:
        return None

    def objects() -> Iterator[tuple[int, str, dict[str, Any]]]:
        for number, line in enumerate(lines(), start=1):
            if line := line.strip():
                if not isinstance(found := _decoded(line, name, number), dict):
                    raise DataError(
                        f'Line {number:,} of {name} is not a JSON object. Write rows as {{"text": "..."}}.'
                    )
                yield number, line, found

    if not second and not _is_a_row(only := next(objects())[2]):
        return _document_table(name, only, sheet)
    names = _keys(name, (found for _, _, found in objects()))

    def chunks() -> Iterator[Chunk]:
        for chunk in chunked((at, [line, *map(found.get, names)]) for at, line, found in objects()):
            yield Chunk(chunk.numbers, chunk.columns[1:], original=chunk.columns[0])

    return Table(name, JSON_LINES, [*map(cell_text, names)], chunks, unit="line")


def _document_table(name: str, rows: Any, sheet: Sheet) -> Table:
    part, names = None, None
    if isinstance(rows, dict) and not _is_a_row(rows):
        if not (lists := [key for key, value in rows.items() if _holds_rows(value)]):
            raise DataError(
                f"{name} is one JSON object, with the keys {listing(rows, most=4)}, and no list of rows. "
                'Write one object for each row; in pandas, to_json(path, orient="records", lines=True).'
            )
        subject = f"{name} is one JSON object of lists of rows, and"
        part = lists[0] if len(lists) == 1 and sheet is None else chosen_part(subject, lists, sheet)
        names, rows = rows.get("columns"), rows[part]  # pandas can name the columns apart
    rows = rows if isinstance(rows, list) else [rows]
    if header := all(isinstance(row, dict) for row in rows):
        names = _keys(name, rows)
        rows = [[*map(row.get, names)] for row in rows]
    else:
        rows = [row if isinstance(row, list) else [row] for row in rows]
        if odd := next((at for at, row in enumerate(rows, 1) if len(row) != len(rows[0]) or not row), 0):
            raise DataError(
                f"Row {odd:,} of {name} is not shaped like the others. Write one object for each row."
            )
        header = isinstance(names, list) and len(names) == len(rows[0])
    names = [*map(cell_text, names or ())] if header else numbered_names(len(rows[0]))
    return Table(name, "JSON", names, lambda: chunked(enumerate(rows, start=1)), header=header, sheet=part)


def _is_a_row(found: dict[str, Any]) -> bool:
    """As against an object that holds the rows, or the columns."""
    has_text = any(isinstance(value, str) and key.lower() in KNOWN_NAMES for key, value in found.items())
    if has_text or isinstance(found.get("data"), dict):
        return True
    return not any(map(_holds_rows, found.values())) and not all(
        isinstance(each, list | dict) for each in found.values()
    )


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, list | dict) for row in value)


def _keys(name: str, rows: Iterable[dict[str, Any]]) -> list[str]:
    keys: dict[str, Any] = {}
    for row in rows:
        keys.update(row)
        if len(keys) > limits.JSON_KEYS:
            raise DataError(
                f"{name} has over {limits.JSON_KEYS:,} different keys. Give every row the same ones."
            )
    return list(keys)


def _decoded(text: str, name: str, line: int) -> Any:
    """`line` is 0 for a whole file."""
    try:
        return _DECODER.decode(text)
    except RecursionError as error:
        raise limits.too_deep(f"Line {line:,} of {name}" if line else name) from error
    except ValueError as error:
        line, cause = line or getattr(error, "lineno", 1), getattr(error, "msg", "a number is too long")
        raise DataError(
            f"Line {line:,} of {name} is not valid JSON ({cause}). "
            "A file holds one object a line, or one list of them."
        ) from error
