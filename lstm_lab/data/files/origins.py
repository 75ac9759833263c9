"""Where in a user's source each labelled row stands, and what else that row holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Origin:
    """`rows` are a source's own columns, indexed by line or row number, row for row with `labelled`."""

    labelled: pd.DataFrame
    rows: pd.DataFrame


def with_origins(table: pd.DataFrame, origins: Sequence[Origin]) -> pd.DataFrame:
    """A table of `text`, `label` and more, under its rows' own numbers and with their own columns added.

    Equal rows share a split, so the first of them stands for all.
    """
    wanted = list(zip(table["text"], table["label"], strict=True))
    for origin in origins:
        close = origin.labelled.loc[origin.labelled["text"].isin(table["text"]), ["text", "label"]]
        places = {(text, label): at for at, text, label in close[::-1].itertuples()}
        if all(pair in places for pair in wanted):
            rows = origin.rows.iloc[[places[pair] for pair in wanted]]
            table = table.set_axis(rows.index)
            said = [name for name in ("text", "label") if name in rows and _alike(rows[name], table[name])]
            rows = rows.drop(columns=said).rename(columns={name: f"{name}_in_file" for name in table})
            return pd.concat([table, rows], axis=1)
    return table.rename_axis("position in the split")


def _alike(cells: pd.Series, values: pd.Series) -> bool:
    return cells.ndim == 1 and [*map(str, cells)] == [*map(str, values)]
