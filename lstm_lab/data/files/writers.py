"""One writer for each output format."""

import csv
import datetime
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lstm_lab.data.files.arrow_types import arrow_column, exact_types
from lstm_lab.data.files.formulas import count_changes, guarded
from lstm_lab.data.files.json_tables import JSON_LINES
from lstm_lab.data.files.table import Chunk, Table
from lstm_lab.data.files.values import cell_text, cell_texts, counted, folded, json_value
from lstm_lab.errors import DataError
from lstm_lab.support.messages import announce

Added = list[Any]  # the added columns of one chunk: lists, and arrays of floats
Send = Callable[[str], object]

_EXCEL_LIMITS = {"rows": 1_048_576, "columns": 16_384, "characters": 32_767}
_EXCEL_DIGITS = 15
# What XML cannot hold, and an underscore that would be taken for the start of such an escape.
_NEEDS_XML_ESCAPE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Writer:
    """`begin` comes once, with the added columns' names. `finish` follows success; `close` always comes."""

    def begin(self, names: list[str], first: Added) -> None:
        raise NotImplementedError

    def write(self, chunk: Chunk, added: Added) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        pass

    def close(self) -> None:
        pass


class DelimitedWriter(Writer):
    def __init__(self, table: Table, send: Send, separator: str) -> None:
        self.table, self.send, self.separator, self.guards = table, send, separator, 0

    def begin(self, names: list[str], first: Added) -> None:
        self._send([self._inert([*self.table.names, *names])])

    def write(self, chunk: Chunk, added: Added) -> None:
        self._send(zip(*map(self._inert, [*chunk.columns, *added]), strict=True))

    def finish(self) -> None:
        if self.guards:
            announce(
                f"Put an apostrophe before {counted(self.guards, 'cell')} that a spreadsheet would run as a "
                "formula. lstm_lab takes it off when reading; for exact cells elsewhere, write .xlsx, .jsonl "
                "or .parquet."
            )

    def _inert(self, values: Any) -> Sequence[str]:
        if isinstance(values, np.ndarray) and not np.isnan(values).any():
            return pa.array(values).cast(pa.string()).tolist()
        safe = guarded(texts := cell_texts(values))
        self.guards += count_changes(texts, safe)
        return safe

    def _send(self, rows: Iterable[Iterable[str]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(rows)
        self.send(text.getvalue())


class JsonLinesWriter(Writer):
    def __init__(self, table: Table, send: Send) -> None:
        self.table, self.send = table, send
        self.copies_lines = table.format == JSON_LINES

    def begin(self, names: list[str], first: Added) -> None:
        self.keys = names if self.copies_lines else [*unique_names(self.table.names), *names]

    def write(self, chunk: Chunk, added: Added) -> None:
        columns = added if self.copies_lines else [*chunk.columns, *added]
        lines = [_json(dict(zip(self.keys, row, strict=True))) for row in zip(*columns, strict=True)]
        if self.copies_lines:
            # Extending each line as it was keeps every digit, and keeps absent keys apart from null ones.
            starts = (line[:-1].rstrip() for line in chunk.original)
            pairs = zip(starts, lines, strict=True)
            lines = [line if start == "{" else f"{start}, {line[1:]}" for start, line in pairs]
        self.send(cell_text("\n".join(lines)) + "\n")


class ParquetWriter(Writer):
    def __init__(self, table: Table, path: Path) -> None:
        self.table, self.path = table, path
        self.file: pq.ParquetWriter | None = None

    def begin(self, names: list[str], first: Added) -> None:
        schema = self.table.schema
        if schema is None:
            schema = pa.schema(zip(unique_names(self.table.names), exact_types(self.table), strict=True))
        for name, column in zip(names, first, strict=True):
            schema = schema.append(pa.field(name, _type_of(column)))
        self.schema = schema
        self.file = pq.ParquetWriter(self.path, schema)

    def write(self, chunk: Chunk, added: Added) -> None:
        assert self.file is not None
        copied = [] if self.table.schema is None else chunk.original.columns
        pending = zip([*chunk.columns, *added][len(copied) :], self.schema.types[len(copied) :], strict=True)
        arrays = [*copied, *(arrow_column(values, kind) for values, kind in pending)]
        self.file.write_batch(pa.record_batch(arrays, schema=self.schema))

    def close(self) -> None:
        if self.file:
            self.file.close()


class WorkbookWriter(Writer):
    def __init__(self, table: Table, path: Path) -> None:
        import openpyxl  # a tenth of a second that only this format should pay

        self.table, self.path = table, path
        self.book = openpyxl.Workbook(write_only=True)
        self.sheet = self.book.create_sheet("predictions")
        self.new_cell = openpyxl.cell.WriteOnlyCell

    def begin(self, names: list[str], first: Added) -> None:
        check_fits_excel(columns=len(self.table.names) + len(names))
        self.sheet.append([self._cell(name, 1) for name in [*self.table.names, *names]])

    def write(self, chunk: Chunk, added: Added) -> None:
        for number, *row in zip(chunk.numbers, *chunk.columns, *added, strict=True):
            self.sheet.append([self._cell(value, number) for value in row])

    def finish(self) -> None:
        self.book.save(self.path)

    def close(self) -> None:
        if not self.sheet.closed:
            self.sheet.close()

    def _cell(self, value: Any, number: int) -> Any:
        if _excel_holds(value):
            return value
        text = cell_text(value)
        escaped = _NEEDS_XML_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(escaped) > _EXCEL_LIMITS["characters"] // 2:  # Excel counts an emoji as two
            size = len(escaped.encode("utf-16-le")) // 2
            check_fits_excel(f"A cell in {self.table.unit} {number:,}", characters=size)
        if not text.startswith(("=", "#")):
            return escaped or None
        cell = self.new_cell(self.sheet, escaped)
        cell.data_type = "s"  # and not a formula or an error value
        return cell


def _type_of(column: Any) -> pa.DataType:
    """The first rows' lists of labels may all be empty."""
    kind = pa.array(column).type
    return pa.list_(pa.string()) if kind == pa.list_(pa.null()) else kind


def check_fits_excel(subject: str = "The result", **sizes: int) -> None:
    for unit, size in sizes.items():
        if size > _EXCEL_LIMITS[unit]:
            raise DataError(
                f"{subject} has {size:,} {unit}, and Excel holds at most {_EXCEL_LIMITS[unit]:,}. "
                "End --out in .csv or .parquet."
            )


def unique_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The names, numbered where they repeat each other or, in any case or padding, one that is `taken`."""
    reserved, used = set(map(folded, taken)), dict[str, None]()
    for name in map(cell_text, names):
        free, number = name, 1
        while free in used or folded(free) in reserved or (number > 1 and free in names):
            number += 1
            free = f"{name}_{number}"
        used[free] = None
    return list(used)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=json_value)


def _json(row: dict[str, Any]) -> str:
    try:
        return _ENCODER.encode(row)
    except ValueError:  # JSON has no NaN or infinity
        lenient = json.dumps(row, default=json_value)
        return _ENCODER.encode(json.loads(lenient, parse_constant=lambda _: None))


def _excel_holds(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < 10**_EXCEL_DIGITS
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= _EXCEL_DIGITS
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return False
