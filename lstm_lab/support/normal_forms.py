"""Unicode normalisation in linear time."""

import re
import unicodedata
from functools import cache
from typing import Literal

_LONG_RUN = 200  # marks; no language stacks a tenth as many
_LAST_MARK = 0x1FFFF
_NO_LATIN = re.compile(f"[^\0-\u02ff]{{{_LONG_RUN}}}")  # far quicker to look for than the marks


def normalized(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Python sorts a run of combining marks by insertion, so a very long run is handed over in order."""
    if len(text) > 10 * _LONG_RUN and not unicodedata.is_normalized(form, text) and _NO_LATIN.search(text):
        apart: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"

        def in_order(run: re.Match[str]) -> str:
            marks = "".join(unicodedata.normalize(apart, mark) for mark in run[0])
            return "".join(sorted(marks, key=unicodedata.combining))

        text = _long_runs(apart).sub(in_order, text)
    return unicodedata.normalize(form, text)


@cache
def _long_runs(apart: Literal["NFD", "NFKD"]) -> re.Pattern[str]:
    signs = map(chr, range(0x300, _LAST_MARK))
    marks = "".join(sign for sign in signs if unicodedata.combining(unicodedata.normalize(apart, sign)[0]))
    return re.compile(f"(?<![{marks}])[{marks}]{{{_LONG_RUN},}}")
