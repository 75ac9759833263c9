"""Keeps a spreadsheet from running a cell of a delimited file as a formula, in a way that can be undone."""

import re
from collections.abc import Sequence

from lstm_lab.data.files.values import NUMBER

_RISKY_START = re.compile(r"\0'*+\s*+[-=+@]")


def guarded(texts: Sequence[str]) -> Sequence[str]:
    """Each text, behind one more apostrophe where a spreadsheet would run it, or it looks guarded."""
    return [f"'{text}" if _needs_guard(text) else text for text in texts] if _any_risky(texts) else texts


def unguarded(texts: Sequence[str]) -> Sequence[str]:
    if "\0'" not in "\0".join(["", *texts]):
        return texts
    return [text[1:] if text[:1] == "'" and _needs_guard(text) else text for text in texts]


def count_changes(before: Sequence[str], after: Sequence[str]) -> int:
    return 0 if before is after else sum(map(str.__ne__, before, after))


def _any_risky(texts: Sequence[str]) -> bool:
    return bool(_RISKY_START.search("\0".join(["", *texts])))


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'").strip()
    return bare[:1] in ("=", "+", "-", "@") and len(bare) > 1 and not NUMBER.fullmatch(bare)
