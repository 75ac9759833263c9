"""The baseline's words and word pairs. Saved models depend on these rules, whose patterns are Python's."""

import re

from lstm_lab.support.normal_forms import normalized
from lstm_lab.text.rules import Lowercase, Replace, apply_rules

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces: each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_VOWEL_SIGNS = "\u0300-\u036f\u0610-\u065f\u0900-\u0963\u0966-\u0dff"  # marks that \w would cut a word at
WORD = f"[{_UNSPACED}{_EMOJI}]|[^\\W{_UNSPACED}]+(?:['{_VOWEL_SIGNS}]+[^\\W{_UNSPACED}]*)*"
# Links go, as they do for the networks: their pieces would handicap the baseline as false words.
TERM_RULES = (Lowercase(), Replace("\u2019", "'"), Replace(r"https?://[!-~]*|<br[\s]*/?>", " "))


def clean_for_terms(text: str) -> str:
    return apply_rules(TERM_RULES, normalized(text), lambda text, old, new: re.sub(old, new, text), str.lower)


def terms_of(text: str) -> list[str]:
    words = re.findall(WORD, clean_for_terms(text))
    return [*words, *map("{} {}".format, words, words[1:])]
