"""The tokenizer as users get it, with its TensorFlow form."""

from typing import Any

from lstm_lab.text import Tokenizer


class Vectorizer(Tokenizer):
    """Cleans texts, splits them into tokens and numbers those. It takes TextClassifier's text settings.

    >>> vectorizer = Vectorizer(strip_punctuation=True).fit(["A fine film.", "Fine!"])
    >>> vectorizer.encode(["Fine acting", "?"]).padded().tolist()
    [[2, 1], [1, 0]]
    >>> vectorizer.decode([2, 1, 0])
    'fine [UNK]'
    """

    _graph: tuple[tuple[str, ...], Any] | None = None  # with the vocabulary that it was made for

    def ragged_ids(self, strings: Any) -> Any:
        """`encode` as TensorFlow operations, from a vector of strings to a ragged tensor."""
        from lstm_lab.backends.vectorization import Vectorization, tf

        if self._graph is None or self._graph[0] is not self.vocabulary:
            with tf.init_scope():  # the caller may be tracing a function, which cannot own a table
                self._graph = self.vocabulary, Vectorization(self)
        return self._graph[1](tf.convert_to_tensor(strings, tf.string))
