"""Keeps a spreadsheet from running a cell of a delimited file as a formula."""

from collections.abc import Iterable

from lstm_lab.data.files.values import NUMBER

_FORMULA_STARTS = ("=", "+", "-", "@")


def guarded(texts: Iterable[str]) -> list[str]:
    """Each text, behind an apostrophe where a spreadsheet would run it."""
    return [
        f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) and _is_formula(text) else text
        for text in texts
    ]


def _is_formula(text: str) -> bool:
    return len(text.strip()) > 1 and not NUMBER.fullmatch(text.strip())
