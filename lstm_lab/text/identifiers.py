"""Finds card, phone and order numbers that one text alone holds. They teach nothing, and are not saved."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lstm_lab.data.keys import text_keys

LEAST_LENGTH = 6


def looks_like_identifier(words: pa.Array) -> np.ndarray:
    long = pc.greater_equal(pc.utf8_length(words), LEAST_LENGTH)
    return pc.and_(long, pc.match_substring_regex(words, r"\p{Nd}")).to_numpy(zero_copy_only=False)


def of_one_text(sightings: Iterable[tuple[str, str]]) -> Counter[str]:
    """From (word, text) for each occurrence, the words whose texts are all twins, with their counts."""
    listed = list(sightings)
    texts = list({text: None for _, text in listed})
    keys, holders = dict(zip(texts, text_keys(texts).tolist(), strict=True)), defaultdict(set)
    for word, text in listed:
        holders[word].add(keys[text])
    return Counter(word for word, _ in listed if len(holders[word]) == 1)
