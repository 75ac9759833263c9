"""The one shape that every format is read into: named columns, delivered a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import length_hint
from typing import Any

import pyarrow as pa

from lstm_lab.errors import DataError

CHUNK_ROWS = 8192
_CHUNK_CHARACTERS = 4_000_000
_STEP = 64  # rows taken between two looks at a chunk's size

Record = tuple[int, Sequence[Any]]  # a row's line or row number, and its cells


@dataclass
class Chunk:
    """Consecutive rows, column by column. `texts` is what a model should read in each."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[Any]]
    original: Any = None  # the JSON lines or the Arrow batch, to be copied exactly into the same format
    texts: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass
class Table:
    """An opened source. `chunks()` reads it from the start each time; `notes` say what was passed over."""

    name: str
    format: str
    names: list[str]
    chunks: Callable[[], Iterator[Chunk]]
    header: bool = True
    encoding: str | None = None
    separator: str | None = None
    unit: str = "row"  # what a chunk's numbers count
    schema: pa.Schema | None = None
    sheet: str | None = None
    doubt: DataError | None = None  # why its text column must not be guessed
    notes: list[str] = field(default_factory=list)


def chunked(records: Iterable[Record]) -> Iterator[Chunk]:
    """Chunks of a bounded size, however long the rows are."""
    remaining = iter(records)
    while True:
        numbers: list[int] = []
        columns: list[list[Any]] = []
        size = 0
        # Rows become columns a few at a time: thousands of live lists would keep the garbage collector busy.
        while (
            len(numbers) < CHUNK_ROWS and size < _CHUNK_CHARACTERS and (step := [*islice(remaining, _STEP)])
        ):
            found, rows = zip(*step, strict=True)
            numbers += found
            columns = columns or [[] for _ in rows[0]]
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                column += cells
            size += sum(map(length_hint, chain.from_iterable(rows)))
        if not numbers:
            return
        yield Chunk(numbers, columns)
