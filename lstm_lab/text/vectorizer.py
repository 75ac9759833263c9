"""A vocabulary, and the one function from strings to ids that training, prediction and export share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from lstm_lab import runtime
from lstm_lab.errors import DataError, SettingError
from lstm_lab.text import cleaning
from lstm_lab.text.sequences import PADDING, UNKNOWN, Sequences
from lstm_lab.text.settings import TextSettings
from lstm_lab.text.strings import as_texts, digest, utf8_chunks

RESERVED_TOKENS = ["", "[UNK]"]  # the tokens of PADDING and UNKNOWN
_FEW_TEXTS = 100  # fewer are not worth threads, and would only push a data set out of the cache


class Vectorizer:
    """Cleans texts, splits them into tokens and numbers those. It takes TextClassifier's text settings.

    >>> vectorizer = Vectorizer(strip_punctuation=True).fit(["A fine film.", "Fine!"])
    >>> vectorizer.encode(["Fine acting", "?"]).padded().tolist()
    [[2, 1], [1, 0]]
    >>> vectorizer.decode([2, 1, 0])
    'fine [UNK]'
    """

    def __init__(self, vocabulary: Iterable[str] = (), **settings: Any) -> None:
        self.settings = TextSettings(**settings)
        self.vocabulary = tuple(vocabulary)  # a token's id is its position

    def fit(self, texts: Iterable[str]) -> Self:
        """Number the commonest tokens of `texts`, ties in alphabetical order."""
        self.vocabulary = _learn_vocabulary(self.settings, _Texts(as_texts(texts)))
        self.__dict__.pop("_lookup", None)
        return self

    def clean(self, texts: Iterable[str]) -> list[str]:
        cleaned = _map_chunks(partial(cleaning.clean, settings=self.settings), as_texts(texts))
        return [" ".join(text.decode().split()) for chunk in cleaned for text in chunk.numpy()]

    def tokenize(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's tokens, before truncation."""
        chunks = _map_chunks(partial(_tokens, self.settings), as_texts(texts))
        return [[token.decode() for token in row] for chunk in chunks for row in chunk.to_list()]

    def count(self, texts: Iterable[str]) -> Counter[str]:
        """How often each token occurs, in the vocabulary or not."""
        return _count(self.settings, as_texts(texts))

    def encode(self, texts: Iterable[str]) -> Sequences:
        """Each text's ids. A text without tokens becomes one unknown token, so no row is empty."""
        listed = as_texts(texts)
        if len(listed) < _FEW_TEXTS:
            return self._lookup.encode(listed)
        return _remembered_ids(self._lookup, _Texts(listed))

    def decode(self, ids: Iterable[int]) -> str:
        """The cleaned text that one row of ids stands for."""
        tokens = [self.vocabulary[number] for number in ids if number != PADDING]
        if self.settings.of_words:
            return " ".join(tokens).replace(f" {cleaning.CONTINUES}", "")
        unknown = RESERVED_TOKENS[UNKNOWN]  # n-grams overlap, so each after the first adds one character
        return "".join(tokens[:1] + [token if token == unknown else token[-1] for token in tokens[1:]])

    def ragged_ids(self, strings: Any) -> Any:
        """`encode` as TensorFlow operations, from a vector of NFC strings to a ragged tensor."""
        return self._lookup.ragged_ids(strings)

    @property
    def table(self) -> Any:
        """The TensorFlow resource behind `ragged_ids`, which a SavedModel has to track."""
        return self._lookup.layer._lookup_layer.lookup_table

    @cached_property
    def _lookup(self) -> "_Lookup":
        if not self.vocabulary:
            raise SettingError("This Vectorizer has no vocabulary yet: call fit first.")
        return _shared_lookup(self.settings, self.vocabulary)

    def __getstate__(self) -> dict[str, Any]:
        return {"settings": self.settings, "vocabulary": self.vocabulary}


class _Lookup:
    def __init__(self, settings: TextSettings, vocabulary: tuple[str, ...]) -> None:
        tf = runtime.load_tensorflow()
        self.settings = settings
        self.layer = runtime.load_keras().layers.TextVectorization(
            standardize=None,
            split=partial(_tokens, settings),
            vocabulary=list(vocabulary[len(RESERVED_TOKENS) :]),
            ragged=True,
        )
        traced = tf.function(self.ragged_ids, autograph=False)
        self._traced = traced.get_concrete_function(tf.TensorSpec([None], tf.string))

    def ragged_ids(self, strings: Any) -> Any:
        tf, settings = runtime.load_tensorflow(), self.settings
        ids = tf.cast(self.layer.call(strings), tf.int32)
        if not settings.keep_unknown:
            ids = tf.ragged.boolean_mask(ids, ids != UNKNOWN)
        starts, ends = ids.row_starts(), ids.row_limits()
        spare = tf.size(ids.values, tf.int64)  # the place of one extra unknown token, for empty rows
        empty = starts == ends
        starts, ends = tf.where(empty, spare, starts), tf.where(empty, spare + 1, ends)
        if limit := settings.max_length:
            head = {"start": limit, "both": limit // 3, "end": 0}[settings.keep]
            cut = tf.minimum(ends, starts + head)
            resumed = tf.maximum(cut, ends - (limit - head))
            parts = tf.ragged.range(
                *(tf.reshape(tf.stack(pair, 1), [-1]) for pair in ((starts, resumed), (cut, ends)))
            )
            places = tf.RaggedTensor.from_row_splits(parts.values, parts.row_splits[::2], validate=False)
        else:
            places = tf.ragged.range(starts, ends)
        return places.with_values(tf.gather(tf.concat([ids.values, [UNKNOWN]], 0), places.values))

    def encode(self, texts: list[str]) -> Sequences:
        ids, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for chunk in _map_chunks(self._traced, texts):
            ids.append(np.asarray(chunk.values))
            lengths.append(np.diff(np.asarray(chunk.row_splits)).astype(np.int32))
        sequences = Sequences(np.concatenate(ids), np.concatenate(lengths))
        sequences.ids.flags.writeable = sequences.lengths.flags.writeable = False  # they may be shared
        return sequences


class _Texts:
    """Texts as a cache key. `take` hands them over, so the cache holds on to their digest alone."""

    def __init__(self, texts: list[str]) -> None:
        self._texts, self._digest = texts, digest(texts)

    def take(self) -> list[str]:
        texts, self._texts = self._texts, []
        return texts

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Texts) and self._digest == other._digest


# Every trial of a comparison or grid asks for the same vocabulary and the same three splits.
_shared_lookup = lru_cache(maxsize=4)(_Lookup)


@lru_cache(maxsize=8)
def _remembered_ids(lookup: _Lookup, texts: _Texts) -> Sequences:
    return lookup.encode(texts.take())


@lru_cache(maxsize=8)
def _learn_vocabulary(settings: TextSettings, texts: _Texts) -> tuple[str, ...]:
    counts = _count(settings, texts.take())
    ranked = sorted(sorted(counts.keys() - set(RESERVED_TOKENS)), key=counts.__getitem__, reverse=True)
    if not ranked:
        raise DataError("No token is left in any text after cleaning, so there is nothing to learn from.")
    return tuple([*RESERVED_TOKENS, *ranked][: settings.vocab_size])


def _tokens(settings: TextSettings, strings: Any) -> Any:
    return cleaning.split(cleaning.clean(strings, settings), settings)


def _count(settings: TextSettings, texts: list[str]) -> Counter[str]:
    tf = runtime.load_tensorflow()
    counts: Counter[bytes] = Counter()
    for tokens, _, times in _map_chunks(
        lambda chunk: tf.unique_with_counts(_tokens(settings, chunk).values), texts
    ):
        counts.update(dict(zip(tokens.numpy(), times.numpy().tolist(), strict=True)))
    return Counter({token.decode(): times for token, times in counts.items()})


def _map_chunks(function: Callable[[Any], Any], texts: list[str]) -> Iterator[Any]:
    """Apply a function of a string tensor to the texts, a chunk at a time and in order, on all threads."""
    tf = runtime.load_tensorflow()
    tensors = (tf.constant(chunk) for chunk in utf8_chunks(texts))
    if len(texts) < _FEW_TEXTS:
        return map(function, tensors)
    parallel = Parallel(runtime.threads(), backend="threading", return_as="generator")
    return parallel(delayed(function)(tensor) for tensor in tensors)
