"""Parquet fixes each column's type before the first row, so the types are settled over the whole input."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import SpeltFloat, cell_text, listing
from lstm_lab.support.messages import announce

_WIDE_INTEGER = pa.decimal128(38, 0)
_UNCONVERTIBLE = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def exact_types(table: Table) -> list[pa.DataType]:
    """For each column the type that holds all its values unchanged, or else text."""
    types = [pa.null()] * len(table.names)
    if table.separator:
        return [pa.string()] * len(types)
    classes: list[set[type]] = [set() for _ in types]
    for chunk in table.chunks():
        for at, values in enumerate(chunk.columns):
            classes[at] |= set(map(type, values)) - {type(None)}
            types[at] = _widened(types[at], values, classes[at])
    # A late 0.5 makes a column floating point, which an early 19-digit integer does not survive.
    if any(pa.types.is_floating(kind) or pa.types.is_nested(kind) for kind in types):
        for chunk in table.chunks():
            types = [_checked(kind, values) for kind, values in zip(types, chunk.columns, strict=True)]
    if mixed := [at for at, kind in enumerate(types) if kind == pa.string() and classes[at] - {str}]:
        announce(f"No Parquet type holds all of {listing(table.names[at] for at in mixed)}; written as text.")
    return types


def arrow_column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = [None if value is None else cell_text(value) for value in values]
    return pa.array(values, kind)


def _widened(kind: pa.DataType, values: Sequence[Any], classes: set[type]) -> pa.DataType:
    if kind == pa.string() or (len(classes) > 1 and not classes <= {int, float, SpeltFloat}):
        return pa.string()
    try:
        widest = (
            max((abs(value) for value in values if value is not None), default=0) if classes == {int} else 0
        )
        found = pa.array(values, _WIDE_INTEGER if widest >= 2**63 else None).type
        schemas = [pa.schema([("column", each)]) for each in (kind, found)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _UNCONVERTIBLE:
        return pa.string()


def _checked(kind: pa.DataType, values: Sequence[Any]) -> pa.DataType:
    if "struct<>" in str(kind):  # Parquet has no empty object
        return pa.string()
    try:
        arrow_column(values, kind)
    except _UNCONVERTIBLE:
        return pa.string()
    return kind
