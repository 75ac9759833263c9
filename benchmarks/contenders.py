"""lstm_lab and the Keras peers. Each is built from a Case, and times one epoch or one prediction."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cases import Case
from lstm_lab.model.targets import Targets
from lstm_lab.runtime import load_keras, load_tensorflow

PREDICTION_BATCH = 256  # for tuned peers; at least this, since prediction has no reason to use small ones


def timed(action: Callable[[], Any]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def sorted_batches(case: Case, size: int) -> list[np.ndarray]:
    """The best that length buckets can do: fully sorted rows, in batches of a shuffled order."""
    order = np.argsort(case.encoded[0].lengths, kind="stable")
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in np.random.default_rng(0).permutation(len(batches))]


class LstmLab:
    """The public estimator. A fit's first epoch holds its tracing, so the second is the one that counts."""

    def __init__(self, case: Case) -> None:
        self.case, self.model = case, case.model.set_params(validation_fraction=0, verbose=False)

    def warm_up(self) -> None:
        self.model.set_params(epochs=1).fit(self.case.texts, self.case.labels)

    def train(self) -> float:
        self.model.set_params(epochs=2).fit(self.case.texts, self.case.labels)
        self.model.predict_proba(self.case.texts[:1])
        return float(self.model.history_["seconds"].iloc[-1])

    def predict(self) -> float:
        return timed(lambda: self.model.predict_proba(self.case.texts))


class StockKeras:
    """`fit` and `predict` on shuffled batches, padded as the study did, with correct masks.

    Each is timed from the start of its first batch to the end of its last. After that Keras often idles.
    """

    options: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, case: Case) -> None:
        from lstm_lab.backends.building import build_network

        keras, self.case = load_keras(), case
        targets = Targets.of(np.arange(case.n_classes), case.model.output)
        self.network = build_network(case.recipe.architecture, case.encoded[1], targets, seed=0)
        self.targets, loss = targets.to_output(targets.encode(case.labels)), targets.loss
        optimizer = keras.optimizers.Adam(case.model.learning_rate)
        self.network.compile(optimizer, loss, metrics=["accuracy"], **self.options)
        sequences, batches = case.encoded[0], self.cut(case.recipe.steps.batch_size)
        self.ready = [(sequences.take(rows).padded(width), self.targets[rows]) for rows, width in batches]
        self.inputs, self.batches = [ids for ids, _ in self.ready], self.dataset()

    def cut(self, size: int) -> Iterator[tuple[np.ndarray, int | None]]:
        """Each batch's rows and padded width."""
        order = np.random.default_rng(0).permutation(len(self.targets))
        return ((rows, self.case.published_width) for rows in np.split(order, range(size, len(order), size)))

    def dataset(self) -> Any:
        """Padded in advance and held in memory, so that input costs the peer nothing."""
        tf, ready = load_tensorflow(), self.ready
        specs = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, self.targets.shape[1]])
        data = tf.data.Dataset.from_generator(lambda: iter(ready), output_signature=specs)
        data = data.apply(tf.data.experimental.assert_cardinality(len(ready))).cache()
        for _ in data:
            pass
        return data

    def warm_up(self) -> None:
        self.train()
        self.plain_loops()

    def train(self) -> float:
        return _over_batches(partial(self.network.fit, self.batches, shuffle=False))

    def predict(self) -> float:
        return _over_batches(partial(self.network.predict, self.batches))

    def plain_loops(self) -> tuple[float, float]:
        return (
            timed(lambda: [self.network.train_on_batch(*batch) for batch in self.ready]),
            timed(lambda: [self.network.predict_on_batch(ids) for ids in self.inputs]),
        )


def _over_batches(run: Callable[..., Any]) -> float:
    moments: list[float] = []

    class Clock(load_keras().callbacks.Callback):  # type: ignore[misc]
        def note(self, *_: Any, **__: Any) -> None:
            moments.append(time.perf_counter())

        on_train_batch_begin = on_train_batch_end = on_predict_batch_begin = on_predict_batch_end = note

    run(callbacks=[Clock()], verbose=0)
    return moments[-1] - moments[0]


class BucketedKeras(StockKeras):
    """Sorted batches, and many steps to each call from Python."""

    options = {"steps_per_execution": 32, "jit_compile": False}  # noqa: RUF012

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        large = self.cut(max(PREDICTION_BATCH, case.recipe.steps.batch_size))
        self.inputs = [case.encoded[0].take(rows).padded(width) for rows, width in large]

    def cut(self, size: int) -> Iterator[tuple[np.ndarray, int | None]]:
        return ((rows, None) for rows in sorted_batches(self.case, size))

    def predict(self) -> float:
        return timed(lambda: [self.network.predict_on_batch(ids) for ids in self.inputs])


class XlaKeras(BucketedKeras):
    """The same under XLA, which compiles for each width, so widths are rounded up to a few."""

    options = {"steps_per_execution": 32, "jit_compile": True}  # noqa: RUF012

    def cut(self, size: int) -> Iterator[tuple[np.ndarray, int | None]]:
        lengths = self.case.encoded[0].lengths
        widths = np.quantile(lengths, [0.2, 0.4, 0.6, 0.8, 1], method="higher")
        for rows in sorted_batches(self.case, size):
            yield rows, int(widths[np.searchsorted(widths, lengths[rows].max())])
