"""Unicode's NFC in TensorFlow's own operations, which have no normalisation.

It takes the standard's three steps: take characters apart, sort their marks, and join what can be joined.
The tables come from Python's unicodedata, so the result is the tokenizer's.
"""

import sys
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lstm_lab.runtime import load_tensorflow
from lstm_lab.support.normal_forms import normalized
from lstm_lab.text.patterns import all_characters

tf = load_tensorflow()

_CODES = sys.maxunicode + 1
_MOST_PARTS = 4  # that one character decomposes into
_MARK_CLASSES = 256


class _Table(NamedTuple):
    keys: np.ndarray  # ascending
    values: np.ndarray

    @classmethod
    def of(cls, entries: dict[int, Any]) -> "_Table":
        keys = sorted(entries)
        return cls(np.array(keys, np.int64), np.array([entries[key] for key in keys], np.int32))

    def find(self, keys: Any) -> tuple[Any, Any]:
        """Whether each key is in the table, and its value if so."""
        places = tf.minimum(tf.searchsorted(self.keys, keys), len(self.keys) - 1)
        return tf.gather(self.keys, places) == keys, tf.cast(tf.gather(self.values, places), tf.int64)


def to_nfc(strings: Any) -> Any:
    ragged = tf.strings.unicode_decode(strings, "UTF-8")
    codes, rows = _decomposed(tf.cast(ragged.values, tf.int64), ragged.value_rowids())
    classes, starter = _marks(codes, rows)
    # An integer sort is not stable in TensorFlow, so each place is part of its key.
    size = tf.size(codes, tf.int64)
    order = tf.argsort((starter * _MARK_CLASSES + classes) * size + tf.range(size))
    codes = tf.gather(codes, order)
    for _ in range(_MOST_PARTS - 1):
        codes, rows = _joined_once(codes, rows)
    joined = tf.RaggedTensor.from_value_rowids(tf.cast(codes, tf.int32), rows, ragged.nrows(), validate=False)
    return tf.strings.unicode_encode(joined, "UTF-8")


def _decomposed(codes: Any, rows: Any) -> tuple[Any, Any]:
    found, parts = _tables()[0].find(codes)
    whole = tf.pad(codes[:, None], [[0, 0], [0, _MOST_PARTS - 1]], constant_values=-1)
    parts = tf.where(found[:, None], parts, whole)
    places = tf.where(parts >= 0)
    return tf.gather_nd(parts, places), tf.gather(rows, places[:, 0])


def _marks(codes: Any, rows: Any) -> tuple[Any, Any]:
    """Each character's combining class, and the place of the letter or text's start that it follows."""
    found, classes = _tables()[1].find(codes)
    starts = ~found | (rows != _previous(rows))
    starter = tf.gather(tf.where(starts)[:, 0], tf.cumsum(tf.cast(starts, tf.int64)) - 1)
    return tf.where(found, classes, tf.zeros_like(classes)), starter


def _joined_once(codes: Any, rows: Any) -> tuple[Any, Any]:
    """Join each letter with the first later character that can join it and is not cut off from it."""
    classes, starter = _marks(codes, rows)
    base, before = tf.maximum(_previous(starter), 0), _previous(classes)
    found, composites = _tables()[2].find(tf.gather(codes, base) * _CODES + codes)
    joins = found & (rows == _previous(rows)) & ((before == 0) | (before < classes))
    joins &= ~tf.gather(joins, base)  # a letter that itself joins the one before it waits
    places = tf.where(joins)[:, 0]
    places = tf.boolean_mask(places, tf.gather(base, places) != _previous(tf.gather(base, places)))
    codes = tf.tensor_scatter_nd_update(
        codes, tf.gather(base, places)[:, None], tf.gather(composites, places)
    )
    kept = tf.tensor_scatter_nd_update(tf.ones_like(joins), places[:, None], tf.zeros_like(places, tf.bool))
    return tf.boolean_mask(codes, kept), tf.boolean_mask(rows, kept)


def _previous(values: Any) -> Any:
    return tf.pad(values, [[1, 0]], constant_values=-1)[:-1]


@cache
def _tables() -> tuple[_Table, _Table, _Table]:
    """Each character's parts, each mark's class, and each pair's composite."""
    parts, classes, composites = {}, {}, {}
    for sign in all_characters():
        if unicodedata.combining(sign):
            classes[ord(sign)] = unicodedata.combining(sign)
        if (apart := unicodedata.normalize("NFD", sign)) != sign:
            parts[ord(sign)] = [*map(ord, apart), *[-1] * (_MOST_PARTS - len(apart))]
            if normalized(sign) == sign:
                composites[ord(normalized(apart[:-1])) * _CODES + ord(apart[-1])] = ord(sign)
    return _Table.of(parts), _Table.of(classes), _Table.of(composites)
