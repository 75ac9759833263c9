"""Where in a user's source each labelled row stands, and what else that row holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Origin:
    """`rows` are a source's own columns, indexed by line or row number, row for row with `labelled`."""

    labelled: pd.DataFrame
    rows: pd.DataFrame
    source: str


def with_origins(table: pd.DataFrame, origins: Sequence[Origin]) -> pd.DataFrame:
    """A table of `text`, `label` and more, under its rows' own numbers and with their own columns added.

    Equal rows take their places in order. Rows from several sources get a column `file`.
    """
    places: dict[tuple[object, object], list[tuple[int, int]]] = {}
    for number, origin in enumerate(origins):
        close = origin.labelled.loc[origin.labelled["text"].isin(table["text"]), ["text", "label"]]
        for at, text, label in close.itertuples():
            places.setdefault((text, label), []).append((number, at))
    waiting = {pair: iter(found) for pair, found in places.items()}
    found = [
        next(waiting.get(pair, iter(())), None) for pair in zip(table["text"], table["label"], strict=True)
    ]
    if not origins or None in found:
        return table.rename_axis("position in the split")
    numbers, positions = np.array(found, int).reshape(-1, 2).T
    used = np.unique(numbers) if found else [0]
    parts = [origins[number].rows.iloc[positions[numbers == number]] for number in used]
    if parts[1:]:
        table = table.assign(file=[origins[number].source for number in numbers])
        parts = [part.loc[:, ~part.columns.duplicated()] for part in parts]
    rows = pd.concat(parts).iloc[np.argsort(np.argsort(numbers, kind="stable"))]
    table = table.set_axis(rows.index)
    said = [name for name in ("text", "label") if name in rows and _alike(rows[name], table[name])]
    rows = rows.drop(columns=said).rename(columns={name: f"{name}_in_file" for name in table})
    return pd.concat([table, rows], axis=1)


def _alike(cells: pd.Series, values: pd.Series) -> bool:
    return cells.ndim == 1 and [*map(str, cells)] == [*map(str, values)]
