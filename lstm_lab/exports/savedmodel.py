"""A model with its text processing, as a SavedModel that needs only TensorFlow."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lstm_lab.backends.building import as_keras, keep_masks, recurrent_layers
from lstm_lab.backends.vectorization import Vectorization, cleaned
from lstm_lab.model.kinds import BaselineModel, Model, NetworkModel, OwnModel, damped
from lstm_lab.model.linear_table import scaled_to_unit_length
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.text.patterns import by_python, spelt_out
from lstm_lab.text.rules import Replace
from lstm_lab.text.terms import TERM_RULES, WORD

keras, tf = load_keras(), load_tensorflow()

_NO_NUL = Replace(r"\x00", "\x01")  # TensorFlow would lower a text only as far as that

Scorer = Callable[[Any], Any]  # from a vector of strings to [texts, classes] probabilities


def write_savedmodel(model: Model, own_network: Any, folder: Path) -> None:
    archive, targets = keras.export.ExportArchive(), model.targets
    labels = [str(label) for label in targets.classes]
    network = as_keras(model) if isinstance(model, NetworkModel) else own_network
    score = (
        _baseline(model, archive) if isinstance(model, BaselineModel) else _network(model, network, archive)
    )

    def serve(texts: Any) -> dict[str, Any]:
        probabilities = score(tf.concat([texts, [""]], 0))[:-1]  # one more text, so that no batch is empty
        decided = targets.decide(probabilities, keras.ops)
        return {
            "probabilities": probabilities,
            "prediction": tf.where(decided, labels, "") if targets.several else tf.gather(labels, decided),
            "confidence": targets.confidence(probabilities, keras.ops),
        }

    texts = tf.TensorSpec([None], tf.string, name="texts")
    archive.add_endpoint("serve", tf.function(serve, [texts], autograph=False), [texts])
    archive.add_endpoint("labels", tf.function(lambda: tf.constant(labels), [], autograph=False), [])
    # TensorFlow takes every path for UTF-8, which the target's may not be.
    with tempfile.TemporaryDirectory() as plain, _without_info_messages(), _without_cudnn(network):
        try:
            archive.write_out(plain, verbose=False)
        except tf.errors.OpError as error:
            raise OSError(error.message.splitlines()[0]) from error
        for part in Path(plain).iterdir():
            shutil.move(part, folder)


def _network(model: NetworkModel | OwnModel, network: Any, archive: Any) -> Scorer:
    ragged_ids, width = Vectorization(model.tokenizer), getattr(model, "padded_width", None)
    archive.track(keep_masks(network))
    archive.track(ragged_ids.layer)

    def score(texts: Any) -> Any:
        scores = network(ragged_ids(texts).to_tensor(shape=[None, width]), training=False)
        return model.targets.from_output(tf.cast(scores, tf.float32), keras.ops)

    return score


def _baseline(model: BaselineModel, archive: Any) -> Scorer:
    rules = [
        replace(rule, pattern=spelt_out(rule.pattern, by_python)) if isinstance(rule, Replace) else rule
        for rule in TERM_RULES
    ]
    only_words = Replace(f"({spelt_out(WORD, by_python)})|(?s:.)", r"\1 ")
    lookup = keras.layers.TextVectorization(
        standardize=lambda texts: cleaned(texts, [_NO_NUL, *rules, only_words]),
        ngrams=2,
        vocabulary=model.terms,
        ragged=True,
    )
    lookup.build((None,))
    archive.track(lookup)
    size, table = len(model.terms) + 2, model.table  # the first two ids are for padding and unknown terms
    pulls, squares = (tf.Variable(np.pad(each, ((2, 0), (0, 0)))) for each in (table.pulls, table.squares))
    archive.track(pulls)
    archive.track(squares)

    def score(texts: Any) -> Any:
        terms = lookup.call(texts)
        cells, _, counts = tf.unique_with_counts(terms.value_rowids() * size + terms.values)
        amounts = damped(tf.cast(counts, tf.float32), keras.ops)[:, None]
        sums = (
            tf.math.unsorted_segment_sum(
                factor * tf.gather(column, cells % size), cells // size, tf.size(texts)
            )
            for factor, column in ((amounts, pulls), (amounts * amounts, squares))
        )
        logits = scaled_to_unit_length(next(sums), next(sums), keras.ops) + table.bias
        activate = tf.sigmoid if model.targets.several else tf.nn.softmax
        return activate(model.targets.logits_by_class(logits / model.temperature, keras.ops))

    return score


@contextmanager
def _without_cudnn(network: Any) -> Iterator[None]:
    """Where a GPU is visible, Keras would trace an operation that no CPU has."""
    layers = recurrent_layers(network) if network else []
    before = {layer: layer.use_cudnn for layer in layers if hasattr(layer, "use_cudnn")}
    try:
        for layer in before:
            layer.use_cudnn = False
        yield
    finally:
        for layer, setting in before.items():
            layer.use_cudnn = setting


@contextmanager
def _without_info_messages() -> Iterator[None]:
    """They would name the temporary folder."""
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)
