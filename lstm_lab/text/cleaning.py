"""Cleaning and splitting as TensorFlow operations, so that an exported model does exactly the same.

Patterns are RE2's. Saved models depend on these rules: a change to them needs a new model format.
"""

from typing import Any

from lstm_lab.runtime import load_tensorflow
from lstm_lab.text.settings import TextSettings

Rule = tuple[str, str]  # a pattern, and what replaces it

_REPAIRS: list[Rule] = [
    (r"[’‘ʼ]|\x{89}Û[ª÷]|â€™|&#0?39;|&apos;", "'"),  # noqa: RUF001  curly, garbled and escaped apostrophes
    (r"[\p{Cf}\x{FE00}-\x{FE0F}]", ""),  # invisible: soft hyphens, joiners, byte order marks
    (r"<[bB][rR]\s*/?>|&nbsp;|\x{89}Û[_\x{80}-\x{FF}]?|åÊ", " "),  # line breaks, other garbled marks
    (r"[\x00-\x1F\x7F-\x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}]", " "),
]
_TAG = r"</?[a-zA-Z][a-zA-Z0-9]*( +[a-zA-Z:-]+ *=[^<>]*)? */?>"  # not the middle of "a <b and c> d"
_URL = r"(?i)(https?://|\bwww\.)[!-~]*"
_ENTITIES: list[Rule] = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&amp;", "&")]
_PUNCTUATION = r"[^\pL\pM\pN ']"  # symbols and emoji too
_QUOTE_MARKS = r"'+ +'+|(^| )'+|'+( |$)"  # an apostrophe inside a word stays there
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\pM*"
CONTINUES = "##"  # starts each piece of a word after the first; cleaning leaves no such token
_PIECES: list[Rule] = [("[^ ]{4}", rf"\0 {CONTINUES}"), (f" {CONTINUES}( |$)", " ")]


def clean(strings: Any, settings: TextSettings) -> Any:
    tf = load_tensorflow()
    for pattern, replacement in _rules(settings):
        strings = tf.strings.regex_replace(strings, pattern, replacement)
    return tf.strings.strip(tf.strings.lower(strings, "utf-8") if settings.lowercase else strings)


def split(cleaned: Any, settings: TextSettings) -> Any:
    """A ragged tensor with a row of tokens for each cleaned string."""
    tf = load_tensorflow()
    if settings.tokens == "piece":
        for pattern, replacement in _PIECES:
            cleaned = tf.strings.regex_replace(cleaned, pattern, replacement)
    if settings.of_words:
        return tf.strings.split(cleaned)
    characters = tf.strings.unicode_split(cleaned, "UTF-8")
    if settings.tokens == "char":
        return characters
    return tf.strings.ngrams(characters, settings.ngram_size, separator="", preserve_short_sequences=True)


def _rules(settings: TextSettings) -> list[Rule]:
    rules = list(_REPAIRS)
    if settings.strip_tags:
        rules.append((_TAG, " "))
    if settings.strip_urls:
        rules.append((_URL, " "))
    rules += _ENTITIES
    if settings.strip_digits:
        rules.append((r"\pN+", " "))
    if settings.strip_punctuation:
        rules += [(_PUNCTUATION + "+", " "), (_QUOTE_MARKS, " ")]
    elif settings.of_words:
        rules += [(_PUNCTUATION, r" \0 "), (_QUOTE_MARKS, " ' ")]
    # Words are split at any run of spaces; where a space is a token itself, runs become one.
    rules.append((_UNSPACED, r" \0 ") if settings.of_words else ("  +", " "))
    return rules
