"""Rows to predict, a chunk at a time and exactly as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lstm_lab.data.files.columns import (
    Columns,
    Profile,
    TrainedOn,
    as_list,
    choose_text,
    locate,
    wanted_names,
)
from lstm_lab.data.files.nested import opened
from lstm_lab.data.files.packed import Sheet, readable
from lstm_lab.data.files.reading import form_of
from lstm_lab.data.files.sources import Source, open_table, path_of, split_sources
from lstm_lab.data.files.table import Chunk, Table
from lstm_lab.data.files.texts import joined_texts, spelt
from lstm_lab.data.files.values import counted, folded, listing
from lstm_lab.errors import DataError


@dataclass(frozen=True)
class Unlabelled:
    """Iterate for chunks, each with its `texts`; `len` is the number of rows in all."""

    table: Table
    path: Path | None
    text: list[tuple[int, str]]  # each column's position and name; a dotted one comes after the table's own
    rows: int = 0
    without_text: int = 0

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[Chunk]:
        with readable(self.table.name):
            for chunk in self.table.chunks():
                own, dotted, _ = opened(self.table, chunk)
                blank = [None] * len(chunk)
                columns = [
                    spelt(own[at] if at < len(own) else dotted.get(name, blank)) for at, name in self.text
                ]
                chunk.texts = joined_texts(self.table, chunk.numbers, columns).tolist()
                yield chunk

    def frame(self, chunk: Chunk) -> pd.DataFrame:
        """A chunk's columns under their names, with no value converted."""
        return pd.DataFrame(dict(enumerate(chunk.columns)), dtype=object).set_axis(self.table.names, axis=1)

    def announcements(self) -> list[str]:
        """The choice of columns, and whatever was passed over."""
        table = self.table
        choice = f"text from {listing(name for _, name in self.text)}"
        lines = [
            f"Read {counted(self.rows, 'row')} of {table.name} ({form_of(table)}): {choice}.",
            *table.notes,
        ]
        if self.without_text:
            lines.append(f"Kept {counted(self.without_text, 'row')} without a text.")
        return lines


@contextmanager
def open_unlabelled(
    source: Source | list[str] | pd.Series,
    *,
    text: Columns = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    trained_on: TrainedOn = None,
) -> Iterator[Unlabelled]:
    """Open a file, a folder, a DataFrame, a list or Series of texts, or "-" (standard input) for prediction.

    Nothing is printed. The whole source is checked first, so a bad last line is reported before any work.

    >>> with open_unlabelled("new.csv") as rows, write_predictions("out.csv", rows) as write:
    ...     for chunk in rows:
    ...         write(chunk, {"prediction": model.predict(chunk.texts)})
    """
    if isinstance(source, list | pd.Series):
        source = pd.DataFrame({"text": list(source)})
    if len(splits := split_sources(source, sheet)) > 1:
        raise DataError(f"{source} holds a data set's splits. Name one file, or for an archive pass --sheet.")
    with ExitStack() as cleanup:
        with readable(splits["train"]):
            table = open_table(splits["train"], encoding, wanted_names(trained_on, text), False, cleanup)
            found = Unlabelled(table, path_of(source), _text_columns(table, text, trained_on))
        rows = without_text = 0
        for chunk in found:
            rows += len(chunk)
            without_text += sum(not each.strip() for each in chunk.texts)
        if not rows:
            raise DataError(f"{table.name} has no rows.")
        yield replace(found, rows=rows, without_text=without_text)


def _text_columns(table: Table, asked: Columns, trained_on: TrainedOn) -> list[tuple[int, str]]:
    first = next(table.chunks(), None)
    if first is None or not table.names:
        raise DataError(f"{table.name} has no rows.")
    own, dotted, containers = opened(table, first)
    table = replace(table, names=[*table.names, *dotted])
    if not (positions := [locate(table, column, "--text") for column in as_list(asked)]):
        columns = enumerate(zip(table.names, [*own, *dotted.values()], strict=True))
        profiles = [Profile(at, name, spelt(cells), name in containers) for at, (name, cells) in columns]
        positions, trained = choose_text(table, profiles, trained_on), as_list((trained_on or {}).get("text"))
        if len(trained) > 1 and [*map(folded, trained)] != [folded(table.names[at]) for at in positions]:
            table.notes.append(
                f"The model was trained on {listing(trained)}; --text names the columns to read."
            )
    return [(at, table.names[at]) for at in positions]
