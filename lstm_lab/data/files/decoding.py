"""From bytes to lines of text."""

import re
from collections.abc import Iterator
from io import TextIOWrapper

import chardet

from lstm_lab.data.files.packed import Place
from lstm_lab.errors import DataError

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs", "euc_jis_2004"),
    *("koi8-r", "koi8-u", "mac-cyrillic", *(f"iso8859-{part}" for part in (2, 5, 6, 7))),
    *(f"cp{page}" for page in (*range(1250, 1259), 866, 874, 932, 949)),
)
_LEAST_CONFIDENCE = 0.03
LINE_END = re.compile(r"\r\n?|\n")


def encoding_of(path: Place, name: str) -> str:
    data = path.read_bytes()
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    if found["encoding"] is None and found["confidence"]:
        raise DataError(
            f"{name} is a binary file, not text, Parquet or a workbook. Unpack it or export it as CSV; "
            "if it is text, name its encoding with --encoding."
        )
    encoding = found["encoding"] or ""
    if not encoding.startswith(("ascii", "utf")) and (
        found["confidence"] < _LEAST_CONFIDENCE or _is_flawed_utf8(data)
    ):
        raise DataError(
            f"Line {_first_bad_line(data, 'utf-8'):,} of {name} is not UTF-8, and no other encoding fits the "
            "whole file. Mend that line, or name the file's encoding with --encoding."
        )
    return encoding


def lines_of(path: Place, name: str, encoding: str) -> Iterator[str]:
    """The lines with their ends, which are LF, CRLF and CR only."""
    try:
        with path.open("rb") as file, TextIOWrapper(file, encoding, newline="") as stream:
            yield stream.readline().removeprefix("\ufeff")
            yield from stream
    except UnicodeError as error:
        raise DataError(
            f"Line {_first_bad_line(path.read_bytes(), encoding):,} of {name} is not {encoding} text. "
            "Mend that line, or name the file's encoding with --encoding."
        ) from error
    except LookupError as error:
        raise DataError(f"No encoding is called {encoding!r}. Try --encoding utf-8 or cp1252.") from error


def _is_flawed_utf8(data: bytes) -> bool:
    """French in UTF-8 with one stray byte passes for cp1252, in which every accent would be garbled."""
    kept = data.decode("utf-8", "ignore")
    return len(kept) - len(kept.encode("ascii", "ignore")) >= len(data) - len(kept.encode())


def _first_bad_line(data: bytes, encoding: str) -> int:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return len(LINE_END.findall(error.object[: error.start].decode(encoding, "replace"))) + 1
    return 1
