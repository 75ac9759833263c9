"""The models and rows that are timed."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, cached_property

import numpy as np

import lstm_lab as lab
from lstm_lab.data import Corpus, kaggle
from lstm_lab.text import Sequences
from lstm_lab.training.recipe import Recipe


@dataclass
class Case:
    """Every contender trains on, and then predicts, exactly these rows."""

    name: str
    model: "lab.TextClassifier"
    dataset: str
    texts: list[str]
    labels: np.ndarray
    published_width: int | None = None  # None: each batch is padded to its longest row

    @property
    def recipe(self) -> Recipe:
        return Recipe.sized(self.model.get_params())

    @cached_property
    def encoded(self) -> tuple[Sequences, int]:
        """The rows' ids, and the size of their vocabulary."""
        vectorizer = lab.Vectorizer(**asdict(self.recipe.text)).fit(self.texts)
        return vectorizer.encode(self.texts), len(vectorizer.vocabulary)

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def forward_flops(self) -> int:
        """The textbook count for the recurrent layers over real tokens. Training is three times this."""
        model, total = self.recipe.architecture, 0
        gates, directions, width = {"rnn": 1, "gru": 3, "lstm": 4}[model.cell], 1 + model.bidirectional, None
        for units in model.units:
            total += 2 * directions * ((width or model.embedding_dim) + units) * gates * units
            width = directions * units
        return total * len(self.encoded[0].ids)


@cache
def _corpus(name: str) -> Corpus:
    return lab.load(name)


def _case(name: str, model: "lab.TextClassifier", dataset: str, rows: int, width: int | None = None) -> Case:
    train = _corpus(dataset).train[:rows]
    return Case(name, model, dataset, train["text"].tolist(), train["label"].to_numpy(), width)


def study_cases() -> Iterator[Case]:
    studies, reviews = lab.studies, "imdb-train-half"
    yield _case("grid", studies.grid_model(), reviews, 1280)
    yield _case("rnn", studies.rnn_model(), reviews, 1280, width=300)
    yield _case("lstm", studies.lstm_model(), reviews, 1280, width=300)
    yield _case("loss", studies.loss_model(), reviews, 10_000, width=120)
    tweets = "disaster-tweets" if kaggle.available() else "movie-snippets"
    yield _case("tweets", studies.tweet_model(), tweets, 5120, width=280)


def shape_cases() -> Iterator[Case]:
    """One change at a time from an LSTM 64 over 100 tokens in batches of 64."""

    def vary(name: str, rows: int = 1024, **changes: object) -> Case:
        model = lab.studies.grid_model(units=(64,), max_length=100, vocab_size=5000).set_params(**changes)
        return _case(name, model, "imdb-train-half", rows)

    yield vary("LSTM 64")
    yield vary("GRU", cell="gru")
    yield vary("bidirectional, max pooling", bidirectional=True, pooling="max")
    yield vary("16 units", units=(16,))
    yield vary("512 units", rows=256, units=(512,))
    yield vary("batch 8", rows=256, batch_size=8)
    yield vary("batch 1,024", rows=3072, batch_size=1024)
    yield vary("5 tokens", rows=6400, max_length=5)
    long = vary("5,000 tokens", rows=64 * 40, max_length=5000)
    long.texts, long.labels = [" ".join(long.texts[row::64]) for row in range(64)], long.labels[:64]
    yield long
    many = vary("500 classes")
    many.labels = np.arange(len(many.labels)) % 500
    yield many
