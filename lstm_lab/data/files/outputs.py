"""Tables of predictions: the input's columns, then the added ones."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.files.inputs import Unlabelled
from lstm_lab.data.files.json_tables import JSON_LINES
from lstm_lab.data.files.sources import STANDARD_STREAM
from lstm_lab.data.files.structured import frame_table
from lstm_lab.data.files.table import Chunk
from lstm_lab.data.files.writers import (
    DelimitedWriter,
    JsonLinesWriter,
    ParquetWriter,
    WorkbookWriter,
    Writer,
    check_fits_excel,
    unique_names,
)
from lstm_lab.errors import DataError, SettingError, StorageError
from lstm_lab.support.messages import announce
from lstm_lab.support.storage import atomic_file, check_not_read_only

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")

Write = Callable[[Chunk, Mapping[str, Any]], None]


@contextmanager
def write_predictions(out: str | os.PathLike[str] | None, rows: Unlabelled) -> Iterator[Write]:
    """Yield `write(chunk, added)`, where `added` maps each new column's name to one value a row.

    The suffix of `out` gives the format, and the file appears only when it is complete. None or "-" is
    standard output: JSON Lines for JSON Lines input, otherwise CSV. An added column whose name is taken
    gets a number, which is announced on standard error.
    """
    path = None if out is None or str(out) == STANDARD_STREAM else Path(out).expanduser()
    if path:
        _check_target(path, rows)
    with ExitStack() as cleanup:
        writer = cleanup.enter_context(closing(_writer(path, rows, cleanup)))
        begun = False

        def write(chunk: Chunk, added: Mapping[str, Any]) -> None:
            nonlocal begun
            columns = [*map(_plain, added.values())]
            if any(len(column) != len(chunk) for column in columns):
                raise DataError(f"Each added column needs {len(chunk):,} values, one for each row.")
            if not begun:
                writer.begin(_free_names(list(added), rows.table.names), columns)
                begun = True
            writer.write(chunk, columns)

        yield write
        writer.finish()


def check_new(out: str | os.PathLike[str], overwrite: bool, source: Path | None) -> None:
    """For `write_rows`, before the work that fills it."""
    path = Path(out).expanduser()
    if str(out) != STANDARD_STREAM:
        _check_target(path, Unlabelled(frame_table(pd.DataFrame()), source, []))
        if path.exists() and not overwrite:
            raise StorageError(
                f"{path} already exists. Name another file, or pass --overwrite (overwrite=True)."
            )


def write_rows(table: pd.DataFrame, out: str | os.PathLike[str]) -> None:
    """A table under its line or row numbers, in the formats and with the care that predictions get."""
    number = unique_names([str(table.index.name or "row")], [*map(str, table.columns)])[0]
    own = frame_table(table.rename_axis(number).reset_index(allow_duplicates=True))
    with write_predictions(out, Unlabelled(own, None, [], len(table))) as write:
        for chunk in own.chunks() if len(table) else [Chunk([], [[] for _ in own.names])]:
            write(chunk, {})


def _plain(column: Any) -> Any:
    """A list, except that an array of floats stays whole, since it is quicker to spell that way."""
    if isinstance(column, np.ndarray) and column.dtype == np.float64 and column.ndim == 1:
        return column
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _check_target(path: Path, rows: Unlabelled) -> None:
    if path.is_dir():
        raise SettingError(f"{path} is a folder. Name a file for --out, such as {path / 'predictions.csv'}.")
    if rows.path and path.exists() and path.samefile(rows.path):
        raise SettingError(f"{path} is the input, and writing would replace it. Name another file.")
    check_not_read_only(path)
    if path.suffix.lower() not in _SUFFIXES:
        raise SettingError(f"Cannot tell a format from {path}. End --out in {', '.join(_SUFFIXES)}.")
    if path.suffix.lower() == ".xlsx":
        check_fits_excel(rows=len(rows) + 1)


def _writer(path: Path | None, rows: Unlabelled, cleanup: ExitStack) -> Writer:
    table = rows.table
    if path is None:
        send = _to_standard_output
        return (
            JsonLinesWriter(table, send) if table.format == JSON_LINES else DelimitedWriter(table, send, ",")
        )
    scratch, suffix = cleanup.enter_context(atomic_file(path)), path.suffix.lower()
    if suffix == ".parquet":
        return ParquetWriter(table, scratch)
    if suffix == ".xlsx":
        return WorkbookWriter(table, scratch)
    separator = {".csv": ";" if table.separator == ";" else ",", ".tsv": "\t"}.get(suffix)
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    file = cleanup.enter_context(
        scratch.open("w", encoding="utf-8-sig" if separator else "utf-8", newline="")
    )
    return DelimitedWriter(table, file.write, separator) if separator else JsonLinesWriter(table, file.write)


def _to_standard_output(text: str) -> None:
    if hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale; a notebook's output has no bytes to take
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def _free_names(added: Sequence[str], taken: Sequence[str]) -> list[str]:
    names = unique_names(added, unique_names(taken))
    if renamed := [f"{old!r} as {new!r}" for old, new in zip(added, names, strict=True) if old != new]:
        more = f" and {len(renamed) - 3:,} more" if len(renamed) > 3 else ""
        announce(f"The input's columns keep their names; adding {', '.join(renamed[:3])}{more}.")
    return names
