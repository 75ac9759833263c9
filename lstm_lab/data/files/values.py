"""Single values: how they are spelt, compared and quoted in messages."""

import base64
import datetime
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from lstm_lab.support.normal_forms import normalized

NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?")
_WHOLE_WITH_POINT = re.compile(r"(0|-?[1-9][0-9]*)\.0")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff"))
_SURROGATE = re.compile("[\ud800-\udfff]")
_NESTED = (list, tuple, dict)


class SpeltFloat(float):
    """A JSON number that remembers its spelling, so that 1.10 does not become 1.1."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


def cell_text(value: Any) -> str:
    """Any value as text; a missing one is empty."""
    if isinstance(value, str):
        # JSON can hold half an emoji, which no encoding can write.
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, _NESTED):
        return cell_text(json.dumps(value, ensure_ascii=False, default=json_value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def cell_texts(values: Sequence[Any]) -> Sequence[str]:
    """`cell_text` of a whole column, without a call for each value where that would change none."""
    try:
        "".join(values).encode()
    except (TypeError, UnicodeError):
        return [*map(cell_text, values)]
    return values


def json_value(value: Any) -> Any:
    """What stands in JSON for a value that it has no type for."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.tolist() if hasattr(value, "tolist") else str(value)


def trimmed(text: str) -> str:
    return normalized(text.translate(_INVISIBLE).strip())


def folded(value: Any) -> str:
    """What is left of a name or label without its case, padding and Unicode spelling; 1.0 folds to 1."""
    key = " ".join(normalized(trimmed(cell_text(value)), "NFKC").casefold().split())
    return key[:-2] if _WHOLE_WITH_POINT.fullmatch(key) else key


def listing(values: Iterable[Any], most: int = 8) -> str:
    """Values quoted for a one-line message."""
    shown = [repr(f"{value[:40]}..." if len(str(value)) > 43 else value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
