"""How data is read, before anything is trained on it."""

from dataclasses import replace

from lstm_lab.data import NAMES, Reading, read
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Source
from lstm_lab.data.named.catalogue import READERS


def inspect(
    data: Source,
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    multi_label: bool | None = None,
) -> Reading:
    """The columns, rows and classes found in `data`, and what was left out or merged.

    >>> inspect("tickets.csv").classes
    """
    if isinstance(data, str) and data in NAMES:
        rows = READERS[data]()[["text", "label"]]
        return replace(read(rows, text=text, label=label).reading, source=data, form="a named data set")
    return read(
        data, text=text, label=label, group=group, encoding=encoding, sheet=sheet, multi_label=multi_label
    ).reading
