"""Cells that hold several labels: lists, or labels with a sign between them."""

import json
import re
from collections.abc import Callable, Sequence

import numpy as np

from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import NUMBER, cell_text, folded, listing
from lstm_lab.errors import DataError

Parts = Callable[[str], list[str]]  # from a cell to its labels
EITHER_WAY = "--multi-label (multi_label=True)", "--no-multi-label (multi_label=False)"

_JOINS = "|;,\n#"
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++(?:\.0)?"""
_LIST = re.compile(rf"(?s)[\[{{(]\s*+(?:(?:{_ITEM})[\s,]*+)*+[\]}})]")  # as JSON, Python or NumPy writes it
_BARE_LIST = re.compile(r"\[[^\[\]]*\]|\{[^{}:]*\}|(?:frozen)?set\(\)")  # as PostgreSQL, or Python when empty
_AROUND_LABELS = re.compile(r"""[|;,#\n\[\]{}()'"]+""")


def find_parts(
    table: Table,
    name: str,
    spellings: list[str],
    first_numbers: np.ndarray,
    several: bool | None,
    known: Sequence[object],
) -> Parts | None:
    """How to part a column's cells, or None if each is one label. `several` is the user's word on that."""
    exact = set(map(folded, known))
    unknown = [at for at, spelling in enumerate(spellings) if folded(spelling) not in exact]
    if several is False or not (several or unknown):
        return None
    lists = [at for at in unknown if _LIST.fullmatch(spellings[at].strip()) and _items(spellings[at])[1:]]
    if not lists and all(_BARE_LIST.fullmatch(each.strip()) for each in spellings if each.strip()):
        lists = [at for at in unknown if spellings[at].strip() and _items(spellings[at].strip())[1:]]
    found = [each for join in _JOINS if (each := _evidence(join, spellings))] if not lists else []
    if several and not lists and not found:
        found = [each for each in [_evidence(" ", spellings)] if each and each[2]]
    if not several and not lists and not found:
        return None
    at, join, evident = (
        (lists[0], "", True) if lists else max(found, key=lambda each: each[2], default=(0, "", False))
    )
    where = f"{table.unit.title()} {first_numbers[at]:,} of {table.name}"
    if not several and known:
        raise DataError(
            f"{where} has several labels in {name!r}, but the model or the training file has one for each "
            f"text. Train with {EITHER_WAY[0]}; or if {listing([spellings[at]])} is one label, pass "
            f"{EITHER_WAY[1]}."
        )
    if not several and not evident:
        raise DataError(
            f"{where} has {listing([spellings[at]])} in {name!r}, which could be one label or several. Pass "
            f"{EITHER_WAY[0]} to part such cells, or {EITHER_WAY[1]} to keep them whole."
        )
    if not lists and not join:
        join = next((sign for sign in _JOINS[:-1] if any(sign in spellings[at] for at in unknown)), "")

    def parts(cell: str) -> list[str]:
        if folded(cell) in exact:
            return [cell]
        if _LIST.fullmatch(cell := cell.strip()) or _BARE_LIST.fullmatch(cell):
            return _items(cell)
        return [part.strip() for part in (cell.split(join) if join else [cell]) if part.strip()]

    return parts


def fewest_labels(spellings: Sequence[str]) -> set[str]:
    """The labels that these cells hold if all are parted."""
    return {key for spelling in spellings for part in _AROUND_LABELS.split(spelling) if (key := folded(part))}


def _items(cell: str) -> list[str]:
    try:
        items = [*map(cell_text, json.loads(cell))]
    except (ValueError, RecursionError):
        if _LIST.fullmatch(cell := cell.strip()):
            items = [
                re.sub(r"\\(.)", r"\1", item[1:-1]) if item[0] in "'\"" else item
                for item in re.findall(_ITEM, cell)
            ]
        else:
            items = [] if cell.endswith("set()") else [item.strip(' "') for item in cell[1:-1].split(",")]
    return [item.strip() for item in items if item.strip()]


def _evidence(join: str, spellings: list[str]) -> tuple[int, str, bool] | None:
    """A cell that this sign may part, the sign, and whether it evidently does.

    Labels that stand after it elsewhere come first. In a path such as billing|late, each part has its place.
    """
    if not any(join in spelling for spelling in spellings):
        return None
    parts = [
        [folded(part).strip("[] ") for part in spelling.split(join) if part.strip()] or [""]
        for spelling in spellings
    ]
    firsts, later = {each[0] for each in parts}, {part for each in parts for part in each[1:]}
    mixed = [at for at, each in enumerate(parts) if firsts.intersection(each[1:])]
    mostly = 2 * len(later & firsts) > len(later)
    if (
        not mixed or (len(later) == 1 and all(map(NUMBER.fullmatch, later))) or not (mostly or join == "|")
    ):  # 3,5 stars
        return None
    return mixed[0], join, mostly and (join in "|;" or len(mixed) > 2)
