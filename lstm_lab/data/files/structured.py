"""Formats whose values have types: JSON Lines, Parquet, workbooks and DataFrames."""

import json
from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lstm_lab.data.files.dialects import Lines
from lstm_lab.data.files.header import SAMPLE_ROWS, find_header, numbered_names
from lstm_lab.data.files.table import CHUNK_ROWS, Chunk, Record, Table, chunked
from lstm_lab.data.files.values import SpeltFloat, cell_text, listing
from lstm_lab.errors import DataError

JSON_LINES = "JSON Lines"
_DECODER = json.JSONDecoder(parse_float=SpeltFloat)


def json_lines_table(name: str, lines: Lines) -> Table:
    def objects() -> Iterator[tuple[int, str, dict[str, Any]]]:
        for number, line in enumerate(lines(), start=1):
            if line := line.strip():
                yield number, line, _json_object(line, number, name)

    names = list({key: None for _, _, found in objects() for key in found})
    first = [found for _, _, found in islice(objects(), 2)]
    if len(first) == 1 and names and all(isinstance(value, dict) for value in first[0].values()):
        raise DataError(
            f"{name} holds one object for each column, not for each row. "
            'In pandas, save it with to_json(path, orient="records", lines=True).'
        )

    def chunks() -> Iterator[Chunk]:
        for chunk in chunked((at, [line, *map(found.get, names)]) for at, line, found in objects()):
            yield Chunk(chunk.numbers, chunk.columns[1:], original=chunk.columns[0])

    return Table(name, JSON_LINES, names, chunks, unit="line")


def json_array_table(name: str, lines: Lines) -> Table:
    try:
        items = _DECODER.decode("".join(lines()))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name} is not valid JSON ({error}). Write one object a line.") from error
    if not all(isinstance(item, dict) for item in items):
        raise DataError(f'{name} must hold one object a row, such as {{"text": "...", "label": "..."}}.')
    names = list({key: None for item in items for key in item})
    records = [(number, [*map(item.get, names)]) for number, item in enumerate(items, start=1)]
    return Table(name, "JSON", names, lambda: chunked(records))


def _json_object(line: str, number: int, name: str) -> dict[str, Any]:
    try:
        found = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise DataError(
            f"Line {number:,} of {name} is not valid JSON ({cause}). Write one object a line."
        ) from error
    if not isinstance(found, dict):
        raise DataError(
            f'Line {number:,} of {name} is not a JSON object. Write each row as {{"text": "..."}}.'
        )
    return found


def parquet_table(name: str, path: Path) -> Table:
    def damaged(error: Exception) -> DataError:
        return DataError(
            f"{name} is a damaged Parquet file ({' '.join(str(error).split())}). Export it again."
        )

    def chunks() -> Iterator[Chunk]:
        start = 1
        try:
            with pq.ParquetFile(path) as file:
                for batch in file.iter_batches(CHUNK_ROWS):
                    columns = [column.to_pylist() for column in batch.columns]
                    yield Chunk(range(start, start + len(batch)), columns, original=batch)
                    start += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    return Table(name, "Parquet", schema.names, chunks, schema=schema)


def frame_table(frame: pd.DataFrame) -> Table:
    def chunks() -> Iterator[Chunk]:
        for start in range(0, len(frame), CHUNK_ROWS):
            part = frame.iloc[start : start + CHUNK_ROWS]
            columns = [
                column.astype(object).where(column.notna(), None).tolist() for _, column in part.items()
            ]
            yield Chunk(range(start + 1, start + len(part) + 1), columns)

    # Numbered from 0, columns would clash with positions, which count from 1.
    header = not pd.api.types.is_integer_dtype(frame.columns)
    names = [*map(str, frame.columns)] if header else numbered_names(frame.shape[1])
    return Table("the DataFrame", "DataFrame", names, chunks, header=header)


def workbook_table(name: str, path: Path, wanted: Set[str]) -> Table:
    """The visible sheet with the most rows, among those with a telling header if any has one."""
    try:
        with (
            path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            sheets = {
                sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    False, empty_as_none=True
                )
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise DataError(
            f"{name} is an archive, or a workbook that is damaged or locked. Unpack it, or save it again."
        ) from error
    records = {title: found for title, rows in sheets.items() if (found := _used_cells(rows))}
    if not records:
        raise DataError(f"{name} is empty.")
    headers = {title: find_header(_sample(rows), wanted) for title, rows in records.items()}
    named = [title for title, header in headers.items() if header and header.named]
    title = max(named or records, key=lambda each: len(records[each]))
    header = headers[title]
    notes = header.notes if header else []
    if others := [other for other in records if other != title]:
        notes.insert(
            0, f"Took the sheet {title!r}, not {listing(others)}; save another on its own to use it."
        )
    rows = [row for row in records[title] if header is None or row[0] > header.number]
    names = header.cells if header else numbered_names(len(rows[0][1]))
    return Table(name, "workbook", names, lambda: chunked(rows), header=header is not None, notes=notes)


def _used_cells(rows: list[list[Any]]) -> list[Record]:
    """The rows without the empty margins around them."""
    filled = [at for at, row in enumerate(rows) if row.count(None) < len(row)]
    if not filled:
        return []
    left = next(at for at in range(len(rows[0])) if any(row[at] is not None for row in rows))
    return [(at + 1, [*map(_as_shown, rows[at][left:])]) for at in range(filled[0], filled[-1] + 1)]


def _as_shown(value: Any) -> Any:
    """A workbook stores 1 as 1.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _sample(records: list[Record]) -> list[Record]:
    spelt = ((number, [*map(cell_text, cells)]) for number, cells in records)
    return list(islice((record for record in spelt if any(record[1])), SAMPLE_ROWS))
