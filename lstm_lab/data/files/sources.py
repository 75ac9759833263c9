"""From a path, standard input or a DataFrame to a table, by what it holds more than by its name."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from lstm_lab.data.files import limits
from lstm_lab.data.files.delimited import delimited_table
from lstm_lab.data.files.folders import folder_table
from lstm_lab.data.files.structured import (
    frame_table,
    json_array_table,
    json_lines_table,
    parquet_table,
    workbook_table,
)
from lstm_lab.data.files.table import Table, encoding_of, lines_of
from lstm_lab.errors import DataError, LabError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
STANDARD_STREAM = "-"

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:.*\}$')
_JSON_ARRAY = re.compile(r'\[\s*(\{\s*("|$)|$)')


def path_of(source: Source) -> Path | None:
    """Where the source lies; None for a DataFrame and for standard input."""
    if isinstance(source, pd.DataFrame):
        return None
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Data is a path or a DataFrame, not a {type(source).__name__}.")
    if not str(source):
        raise DataError("The path of the data is empty.")
    return None if str(source) == STANDARD_STREAM else Path(source).expanduser()


@contextmanager
def readable(source: Source) -> Iterator[None]:
    """Turn the system's complaints about a source into one line."""
    try:
        yield
    except LabError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error


def open_table(
    source: Source, encoding: str | None, wanted: Set[str], labelled: bool, cleanup: ExitStack
) -> Table:
    """`wanted` are folded column names that mark the header. The table lasts until `cleanup` closes."""
    if isinstance(source, pd.DataFrame):
        return frame_table(source)
    path = path_of(source)
    name = str(path or "standard input")
    if path and path.is_dir():
        return folder_table(path, encoding, labelled)
    suffix = path.suffix.lower() if path else ""
    if path is None or not path.is_file():
        path = _spooled(path, cleanup)
    if labelled:
        limits.check_training_size(name, path.stat().st_size)
    with path.open("rb") as stream:
        start = stream.read(5)
    if start.startswith(b"PAR1") and not start[4:].decode("latin-1").isprintable():
        return parquet_table(name, path)
    if start.startswith(_WORKBOOK_STARTS):
        return workbook_table(name, path, wanted)

    encoding = encoding or encoding_of(path, name)
    lines = partial(lines_of, path, name, encoding)
    first = next(filter(None, map(str.strip, lines())), None)
    if first is None:
        raise DataError(f"{name} is empty.")
    if _JSON_ARRAY.match(first):
        table = json_array_table(name, lines)
    elif suffix in _JSON_SUFFIXES or _JSON_OBJECT.match(first):
        table = json_lines_table(name, lines)
    else:
        table = delimited_table(name, lines, suffix, wanted, labelled)
    table.encoding = encoding
    return table


def _spooled(pipe: Path | None, cleanup: ExitStack) -> Path:
    """A copy on disk of what can be read only once."""
    stream = cleanup.enter_context(pipe.open("rb")) if pipe else sys.stdin.buffer
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lstm-lab-")), "input")
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy
