"""A tokenizer as TensorFlow operations, around Keras's TextVectorization."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from lstm_lab.backends.unicode_forms import to_nfc
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.text import UNKNOWN, TextSettings, Tokenizer
from lstm_lab.text.rules import PIECES, Rule, apply_rules
from lstm_lab.text.tokenizer import RESERVED_TOKENS

keras, tf = load_keras(), load_tensorflow()
_lower = partial(tf.strings.lower, encoding="utf-8")


def cleaned(strings: Any, rules: Iterable[Rule]) -> Any:
    return apply_rules(rules, to_nfc(strings), tf.strings.regex_replace, _lower)


class Vectorization:
    """Calling it takes a vector of strings to a ragged tensor of ids. A SavedModel has to track `layer`."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.require_vocabulary()
        self._settings = tokenizer.settings
        self.layer = keras.layers.TextVectorization(
            standardize=partial(cleaned, rules=tokenizer.rules),
            split=partial(_split, settings=tokenizer.settings),
            vocabulary=list(tokenizer.vocabulary[len(RESERVED_TOKENS) :]),
            ragged=True,
        )
        self.layer.build((None,))

    def __call__(self, strings: Any) -> Any:
        ids = tf.cast(self.layer.call(strings), tf.int32)
        if not self._settings.keep_unknown:
            ids = tf.ragged.boolean_mask(ids, ids != UNKNOWN)
        starts, ends = ids.row_starts(), ids.row_limits()
        spare = tf.size(ids.values, tf.int64)  # the place of one extra unknown token, for empty rows
        empty = starts == ends
        starts, ends = tf.where(empty, spare, starts), tf.where(empty, spare + 1, ends)
        if kept := self._settings.kept_ends:
            cut = tf.minimum(ends, starts + kept[0])
            resumed = tf.maximum(cut, ends - kept[1])
            parts = tf.ragged.range(
                *(tf.reshape(tf.stack(pair, 1), [-1]) for pair in ((starts, resumed), (cut, ends)))
            )
            places = tf.RaggedTensor.from_row_splits(parts.values, parts.row_splits[::2], validate=False)
        else:
            places = tf.ragged.range(starts, ends)
        return places.with_values(tf.gather(tf.concat([ids.values, [UNKNOWN]], 0), places.values))


def _split(strings: Any, settings: TextSettings) -> Any:
    if settings.tokens == "piece":
        strings = apply_rules(PIECES, strings, tf.strings.regex_replace, _lower)
    if settings.of_words:
        return tf.strings.split(strings)
    characters = tf.strings.unicode_split(strings, "UTF-8")
    if settings.tokens == "char":
        return characters
    return tf.strings.ngrams(characters, settings.ngram_size, separator="", preserve_short_sequences=True)
