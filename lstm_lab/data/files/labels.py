"""Labels that come out the same whatever the format, the case or the padding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from lstm_lab.data.files.values import cell_text, folded, trimmed

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")
_TRUTHS = {"true": True, "false": False}


def settle_labels(counts: Mapping[str, int]) -> tuple[dict[str, Any], dict[Any, dict[str, int]]]:
    """The label of each spelling, and for labels that were spelt in another way too, every spelling's count.

    Labels are numbers only if all are plain whole numbers, and truth values only if all are true or false.
    """
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for spelling, count in counts.items():
        spellings[folded(spelling)][spelling] = count
    chosen = {key: _commonest(found) for key, found in spellings.items()}
    values: dict[str, Any] = chosen
    if all(map(_WHOLE_NUMBER.fullmatch, chosen.values())):
        values = {key: int(key) for key in chosen}
    elif chosen.keys() <= _TRUTHS.keys():
        values = {key: _TRUTHS[key] for key in chosen}
    labels = {spelling: values[key] for key, found in spellings.items() for spelling in found}
    merged = {
        values[key]: found
        for key, found in spellings.items()
        if len(found) > 1 or (type(values[key]) is int and chosen[key] != key)
    }
    return labels, merged


def match_labels(labels: Iterable[Any], classes: Iterable[Any]) -> pd.Series:
    """Each label as the class that it stands for, blind to case, padding and 1 against "1" or 1.0.

    A label that is no class stays as it is, so `~matched.isin(classes)` finds those.

    >>> match_labels(["Spam ", "eggs"], ["ham", "spam"]).tolist()
    ['spam', 'eggs']
    """
    known = [each.item() if hasattr(each, "item") else each for each in classes]
    by_spelling = {cell_text(each): each for each in known}
    by_key = {folded(each): each for each in known}
    textual = all(isinstance(each, str) for each in known)
    codes, distinct = pd.factorize(pd.Series(labels), use_na_sentinel=False)
    matched = [
        by_spelling.get(cell_text(label), by_key.get(folded(label), cell_text(label) if textual else label))
        for label in distinct.tolist()
    ]
    return pd.Series(matched).iloc[codes].reset_index(drop=True)


def _commonest(spellings: Mapping[str, int]) -> str:
    totals: Counter[str] = Counter()
    for spelling, count in spellings.items():
        totals[trimmed(spelling)] += count
    # Ties go to lower case, so that the order of the rows does not matter.
    return max(totals, key=lambda spelling: (totals[spelling], spelling))
