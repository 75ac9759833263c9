"""Texts for a teacher to label where there are few unlabelled ones."""

import re

import numpy as np

from lstm_lab.training.batches import Examples

_FOR_EACH_ROW, _MOST_CHARACTERS = 10, 1_500_000  # a minute or so of the encoder's time
_DROPPED = 0.1
_WORD = re.compile(r"\s*(?:[!-\u0dff]+|\S)")  # in a script without spaces, one character


def made_up_texts(train: Examples, unlabelled: int, seed: int) -> list[str]:
    """Each is the start of one training text and the end of another, less a few words."""
    texts, rng = train.texts, np.random.default_rng([seed, 2])
    if unlabelled >= len(texts):
        return []
    count = min(_FOR_EACH_ROW * len(texts), _MOST_CHARACTERS * len(texts) // (sum(map(len, texts)) + 1))
    made = []
    for pair in rng.integers(len(texts), size=(max(count, 1), 2)):
        (first, second), cut = (_WORD.findall(f" {texts[row]}") for row in pair), rng.random()
        words = first[: round(cut * len(first))] + second[round(cut * len(second)) :]
        made.append("".join(word for word in words if rng.random() >= _DROPPED).strip())
    return made
