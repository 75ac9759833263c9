"""Spells out the character classes of a pattern, such as [\\pL], as plain ranges.

Every engine then reads the pattern alike, whatever its dialect and its version of Unicode.
"""

import re
import sys
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Members = Callable[[str, str], str]  # a class and some characters → those that it holds

_CLASS_OR_ESCAPE = re.compile(r"\\x\{(\w+)\}|\\.|(\[(?:\\.|[^\]\\])+\])")
_SURROGATES = range(0xD800, 0xE000)
_NOTHING = r"[^\s\S]"


def by_re2(character_class: str, characters: str) -> str:
    return "".join(
        pc.filter(each := pa.array(characters), pc.match_substring_regex(each, character_class)).tolist()
    )


def by_python(character_class: str, characters: str) -> str:
    return "".join(re.findall(character_class, characters))


def spelt_out(pattern: str, members: Members = by_re2, among: str | None = None) -> str:
    """`members` is the engine that the pattern was written for. `among` are the characters that can occur."""

    def spell(found: re.Match[str]) -> str:
        if found[2]:
            return _whole_class(found[2], members) if among is None else _ranges(members(found[2], among))
        return _literal(int(found[1], 16)) if found[1] else found[0]

    return _CLASS_OR_ESCAPE.sub(spell, pattern)


def characters(codes: Iterable[int]) -> str:
    return "".join(chr(code) for code in codes if code not in _SURROGATES)


@cache
def all_characters() -> str:
    return characters(range(sys.maxunicode + 1))


@cache
def _whole_class(character_class: str, members: Members) -> str:
    return _ranges(members(character_class, all_characters()))


def _ranges(ascending: str) -> str:
    if not ascending:
        return _NOTHING
    codes = np.frombuffer(ascending.encode("utf-32-le"), "<u4")
    gaps = np.diff(codes) > 1
    spans = zip(codes[np.r_[True, gaps]].tolist(), codes[np.r_[gaps, True]].tolist(), strict=True)
    return f"[{''.join(_literal(a) if a == b else f'{_literal(a)}-{_literal(b)}' for a, b in spans)}]"


def _literal(code: int) -> str:
    return chr(code) if code > 0x7F or chr(code).isalnum() else rf"\x{code:02X}"
