"""Formats whose values have types: Parquet, workbooks and DataFrames."""

import json
from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lstm_lab.data.files.header import SAMPLE_ROWS, find_header, numbered_names
from lstm_lab.data.files.packed import Sheet, chosen_part
from lstm_lab.data.files.table import CHUNK_ROWS, Chunk, Record, Table, chunked
from lstm_lab.data.files.values import cell_text, listing
from lstm_lab.errors import DataError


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
                    for at in class_labels:
                        columns[at] = [None if value == -1 else value for value in columns[at]]
                    yield Chunk(range(start, start + len(batch)), columns, original=batch)
                    start += len(batch)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise damaged(error) from error

    try:
        schema = pq.read_schema(path)
        names, class_labels = schema.names, _class_labels(schema)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise damaged(error) from error
    return Table(name, "Parquet", names, chunks, schema=schema)


def _class_labels(schema: pa.Schema) -> list[int]:
    """The columns that Hugging Face's library marked as classes. There -1 stands for no label."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return [at for at, name in enumerate(schema.names) if features[name].get("_type") == "ClassLabel"]
    except (TypeError, LookupError, ValueError, AttributeError):
        return []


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


def workbook_table(name: str, path: Path, asked: Sheet, wanted: Set[str]) -> Table:
    """By default the visible sheet with the most rows, preferring those with a telling header."""
    try:
        with (
            path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            every = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            titles = [sheet.name for sheet in every if sheet.visible == SheetVisibleEnum.Visible]
            if asked is not None:
                titles = [chosen_part(name, [sheet.name for sheet in every], asked)]
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    False, empty_as_none=True
                )
                for title in titles
            }
    except CalamineError as error:
        raise DataError(
            f"{name} is no workbook, or one that is damaged or locked. Save it again as xlsx."
        ) from error
    records = {title: found for title, rows in sheets.items() if (found := _used_cells(rows))}
    if not records:
        raise DataError(f"{name} is empty.")
    headers = {title: find_header(name, _sample(rows), wanted) for title, rows in records.items()}
    named = [title for title, header in headers.items() if header and header.named]
    title = max(named or records, key=lambda each: len(records[each]))
    header = headers[title]
    notes = header.notes if header else []
    if others := [other for other in records if other != title]:
        notes.insert(0, f"Took the sheet {title!r}, not {listing(others)}; --sheet names another.")
    rows = [row for row in records[title] if header is None or row[0] > header.number]
    names = header.cells if header else numbered_names(len(rows[0][1]))
    return Table(
        name, "workbook", names, lambda: chunked(rows), header=header is not None, sheet=title, notes=notes
    )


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
