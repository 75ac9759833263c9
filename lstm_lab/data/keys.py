"""When two texts count as the same text."""

import html
import re
import string
from collections.abc import Iterable
from hashlib import blake2b
from itertools import compress

import numpy as np

from lstm_lab.support.normal_forms import normalized

KEY_COLUMN = "_text_key"  # where loaders keep the keys, so that they are worked out once

_TAG = re.compile(r"</?[a-z][^<>]*>")
_URL = re.compile(r"(?:https?://|www\.)\S+")
# Curly quotes, dashes and ellipses, as Kaggle's tweets hold them after a trip through the wrong encoding.
_GARBLED_PUNCTUATION = re.compile("\x89Û.")
_WIDE_PUNCTUATION = re.compile(r"[\s\u00a1\u00ab\u00bb\u00bf\u200b\u2010-\u2027\u3001\u3002\ufeff]+")
_IGNORED_BYTES = (string.punctuation + string.whitespace).encode()


def _essence(text: str) -> bytes:
    # The substring tests spare most texts a regular expression, which is most of the cost.
    plain = html.unescape(text)
    is_ascii = plain.isascii()
    if not is_ascii:
        plain = normalized(_GARBLED_PUNCTUATION.sub("", plain), "NFKC")
    plain = plain.casefold()
    if "<" in plain:
        plain = _TAG.sub(" ", plain)
    if "://" in plain or "www." in plain:
        plain = _URL.sub(" ", plain)
    if not is_ascii:
        plain = _WIDE_PUNCTUATION.sub("", plain)
    words = plain.encode(errors="surrogatepass").translate(None, _IGNORED_BYTES)
    # A text with no words, such as ":)" or a bare link, equals only itself.
    return words or "".join(text.split()).encode(errors="surrogatepass")


def text_keys(texts: Iterable[str]) -> np.ndarray:
    """A 64-bit key per text, blind to case, links, HTML, punctuation, spacing and Unicode spelling."""
    listed = texts.tolist() if hasattr(texts, "tolist") else texts
    digests = b"".join([blake2b(_essence(text), digest_size=8).digest() for text in listed])
    return np.frombuffer(digests, dtype="<u8")


def without_twins(texts: list[str], held: Iterable[str]) -> list[str]:
    """The texts that equal none of `held`."""
    if not texts:
        return []
    return list(compress(texts, ~np.isin(text_keys(texts), text_keys(held))))
