"""Opens the lists and objects in a table's cells: {"data": {"text": …}} gives the column data.text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.data.files import limits
from lstm_lab.data.files.table import Chunk, Table
from lstm_lab.data.files.values import cell_text

_LISTS = (list, tuple, set, np.ndarray)
_CONTAINERS = {*_LISTS, dict}
_MOST_DOTTED_COLUMNS = 200  # for each column: more keys than that are data, such as word counts


class Opened(NamedTuple):
    """A chunk's own columns, then the dotted ones by name."""

    own: list[Sequence[Any]]
    dotted: dict[str, list[Any]]
    containers: set[str]  # the columns that held a list or an object, which are never guessed to be text


def opened(table: Table, chunk: Chunk) -> Opened:
    result = Opened(list(chunk.columns), {}, set())
    for at, (name, cells) in enumerate(zip(table.names, chunk.columns, strict=True)):
        if table.separator or _CONTAINERS.isdisjoint(map(type, cells)):
            continue
        columns: dict[str, list[Any]] = {name: [None] * len(cells)}
        for row, cell in enumerate(cells):
            try:
                leaves = _leaves(cell, name, 1)
            except RecursionError:
                raise limits.too_deep(
                    f"{table.unit.title()} {chunk.numbers[row]:,} of {table.name}"
                ) from None
            for path, values in leaves.items():
                if path in columns or len(columns) <= _MOST_DOTTED_COLUMNS:
                    if path not in columns:
                        columns[path] = [None] * len(cells)
                    columns[path][row] = _as_cell(values)
        result.own[at] = columns.pop(name)
        result.dotted.update(columns)
        result.containers.update(
            [name, *(path for path, own in columns.items() if holds_several(own) is not None)]
        )
    return result


def holds_several(cells: Sequence[Any]) -> int | None:
    """The first row whose cell is still a list or an object."""
    if _CONTAINERS.isdisjoint(map(type, cells)):
        return None
    return next(row for row, cell in enumerate(cells) if type(cell) in _CONTAINERS)


def _leaves(value: Any, path: str, depth: int) -> dict[str, list[Any]]:
    """The values found under each path. The items of a list share the list's path."""
    if depth > limits.JSON_DEPTH:
        raise RecursionError
    found: dict[str, list[Any]] = {}
    if isinstance(value, dict):
        if value.get("was_cancelled") is True:  # an annotation that Label Studio's user skipped
            return found
        found[path] = _ticked(value)
        children = [(f"{path}.{cell_text(key)}", child) for key, child in value.items()]
    elif isinstance(value, _LISTS):
        children = [(path, child) for child in value]
    else:
        return {path: [] if value is None else [value]}
    for child_path, child in children:
        for leaf, values in _leaves(child, child_path, depth + 1).items():
            found.setdefault(leaf, []).extend(values)
    return found


def _ticked(value: dict[str, Any]) -> list[Any]:
    """{"good": 1, "bad": 0} stands for "good". Any other object stays, as a sign that there is one."""
    if value and all(isinstance(each, int | float) and each in (0, 1) for each in value.values()):
        return [key for key, each in value.items() if each] if len(value) > 1 else [*map(int, value.values())]
    return [{}]


def _as_cell(values: list[Any]) -> Any:
    """One value if there is one, or if all agree, as several people's answers may."""
    return None if not values else values[0] if all(each == values[0] for each in values) else values
