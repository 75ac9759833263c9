"""Parsed rows, kept on disk in an order that depends on nothing but their content."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lstm_lab.data.keys import KEY_COLUMN, text_keys
from lstm_lab.data.locations import cache_folder
from lstm_lab.errors import StorageError
from lstm_lab.support.storage import atomic_file

# Raise this whenever a parser or the definition of a key changes.
FORMAT_VERSION = 2


def cached_rows(source: str, state: str, parse: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """The rows of `source`, parsed again only when its `state` has changed. Each source has one entry."""
    path = cache_folder() / "corpora" / f"{hashlib.sha256(os.fsencode(source)).hexdigest()[:24]}.parquet"
    stamp = {"format": FORMAT_VERSION, "state": state}
    with suppress(OSError, ValueError, pa.ArrowException):
        rows = pd.read_parquet(path, page_checksum_verification=True)
        if rows.attrs == stamp:
            rows.attrs = {}
            return rows
    rows = in_key_order(parse())
    entry = rows.copy(deep=False)
    entry.attrs = stamp
    with suppress(StorageError), atomic_file(path) as scratch:
        entry.to_parquet(scratch, compression="lz4", use_dictionary=False, write_page_checksum=True)
    return rows


def in_key_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Add each text's key and sort by it: a shuffle that is the same whatever order the rows came in."""
    keyed = rows.assign(**{KEY_COLUMN: text_keys(rows["text"])})
    return keyed.sort_values([KEY_COLUMN, "text", "label"], ignore_index=True)


def state_of(files: Iterable[Path | os.DirEntry[str]]) -> str:
    """Changes when one of the files is added, removed, renamed or written to."""
    listing = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
