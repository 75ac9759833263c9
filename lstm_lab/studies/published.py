"""The studies' published accuracies, and whether a set of runs may be compared with them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.experiments import Runs
from lstm_lab.studies.display import Remarks
from lstm_lab.studies.models import grid_model, loss_model, lstm_model, rnn_model, tweet_model

_SAME_EXPERIMENT = {"random_state", "verbose", "engine", "validation_fraction"}
_ON_PURPOSE = (
    "At every size we differ on purpose: a validation split chooses the epoch and the test split chooses "
    "nothing, padding is masked, the vocabulary comes from training rows alone, and <br /> is never a word."
)
_NO_TWINS = "No text lies in two of our splits."


def _shown(cell: float | str) -> str:
    return cell if isinstance(cell, str) else f"{cell:.4f}"


@dataclass(frozen=True)
class Figures:
    """One model's published accuracies. `model` is None where we do not rebuild it exactly."""

    model: TextClassifier | None
    test: float
    train: float = np.nan
    validation: float = np.nan


@dataclass(frozen=True)
class Published:
    """A study's figures under the names that our runs use, and the data on which they were measured."""

    data: str
    corpora: tuple[str, ...]  # the names of our corpora that hold this data
    test_rows: int
    figures: Mapping[str, Figures]
    caveat: str

    @property
    def test_accuracy(self) -> dict[str, float]:
        return {name: figures.test for name, figures in self.figures.items()}

    def comparable(self, runs: Runs) -> list[str]:
        """The models that ran on the published data with the published settings."""
        if not self._same_data(runs):
            return []
        return [name for name in self._rebuilt(runs) if not self._changed_settings(runs, name)]

    def label(self, runs: Runs) -> str:
        """What to call the published figures in a plot."""
        comparable = self.comparable(runs)
        if comparable and comparable == self._rebuilt(runs):
            return "published"
        return f"published on {self.data} ({'not all' if comparable else 'not'} comparable)"

    def table(self, runs: Runs) -> pd.DataFrame:
        """Our accuracies beside the published ones."""
        splits = ["train", "validation", "test"]
        ours = runs.table()[[f"{split}_accuracy" for split in splits]].set_axis(splits, axis=1)
        rows = {name: [getattr(figures, split) for split in splits] for name, figures in self.figures.items()}
        theirs = pd.DataFrame.from_dict(rows, orient="index", columns=splits).dropna(axis=1, how="all")
        theirs["comparable"] = ["yes" if name in self.comparable(runs) else "no" for name in theirs.index]
        sides = {f"ours: {runs.dataset}": ours, f"published: {self.data}": theirs}
        return pd.concat(sides, axis=1).map(_shown, na_action="ignore").fillna("")

    def note(self, runs: Runs) -> Remarks:
        """Whether the figures are comparable, why not, and how even the full size differs from the study."""
        comparable, rebuilt = self.comparable(runs), self._rebuilt(runs)
        changed = sorted({setting for name in rebuilt for setting in self._changed_settings(runs, name)})
        reasons = [] if self._same_data(runs) else [f"this run used {runs.dataset} and not {self.data}"]
        if changed:
            reasons.append(f"these settings differ: {', '.join(changed)}")
        if not rebuilt:
            reasons.append("none of the study's models has a result here")
        if not reasons:
            finding = "Comparable with the published figures: the data set and the settings are the study's."
        else:
            scope = f"Comparable only for {', '.join(comparable)}" if comparable else "Not comparable"
            finding = f"{scope}: {'; '.join(reasons)}."
        return Remarks(finding, f"{_ON_PURPOSE} {self.caveat}")

    def _same_data(self, runs: Runs) -> bool:
        return runs.dataset in self.corpora and len(runs.corpus.test) == self.test_rows

    def _rebuilt(self, runs: Runs) -> list[str]:
        scored = set(runs.names) - set(runs.failures)
        return [name for name, figures in self.figures.items() if name in scored and figures.model]

    def _changed_settings(self, runs: Runs, name: str) -> list[str]:
        model, used = self.figures[name].model, runs[name].record["settings"]
        return [
            setting
            for setting, value in (model.get_params() if model else {}).items()
            if setting not in _SAME_EXPERIMENT
            and np.ravel(used.get(setting)).tolist() != np.ravel(value).tolist()  # 64, [64] and (64,) agree
        ]


GRID = Published(
    data="all of IMDB",
    corpora=("imdb",),
    test_rows=25_000,
    figures={
        f"optimizer={optimizer}, learning_rate={rate:g}": Figures(
            grid_model(optimizer=optimizer, learning_rate=rate), test, train
        )
        for optimizer, rate, train, test in [
            ("adam", 1e-3, 0.8274, 0.8116),
            ("adam", 1e-4, 0.8830, 0.8646),
            ("adam", 1e-5, 0.8464, 0.8380),
            ("rmsprop", 1e-3, 0.8926, 0.8662),
            ("rmsprop", 1e-4, 0.8616, 0.8485),
            ("rmsprop", 1e-5, 0.6422, 0.6387),
        ]
    },
    caveat=f"{_NO_TWINS} The study trains on the whole training half, reports the last epoch of one seed, "
    'and calls the test half "validation", so its figure stands under test here.',
)
RNN_VS_LSTM = Published(
    data="7,000/1,500/1,500 IMDB reviews",
    corpora=("imdb (subset 7,000/1,500/1,500)",),
    test_rows=1_500,
    figures={
        "SimpleRNN": Figures(rnn_model(), train=0.9076, validation=0.7947, test=0.7887),
        "LSTM": Figures(lstm_model(), train=0.9617, validation=0.8733, test=0.8480),
    },
    caveat=f"{_NO_TWINS} Our subset is drawn afresh, so it holds other rows than the study's.",
)
LOSS = Published(
    data="all of IMDB",
    corpora=("imdb", "keras-imdb"),
    test_rows=25_000,
    figures={"softmax": Figures(loss_model(), train=0.9408, test=0.8452)},
    caveat=f"{_NO_TWINS} We set validation rows aside from the training half. The study has no sigmoid twin.",
)
TWEETS = Published(
    data="Kaggle's disaster tweets",
    corpora=("disaster-tweets (published split)",),
    test_rows=1_523,
    figures={
        "LSTM": Figures(tweet_model(), test=0.7538),
        "the study's model without an LSTM": Figures(None, test=0.7748),
    },
    caveat='The study calls its last 1,523 rows "validation", so its figures stand under test here. They are '
    "from the last epoch; its LSTM peaked at 0.7899 in epoch 2. Its split keeps repeated tweets. "
    "We do not rebuild its model without an LSTM, so that row is only for reference.",
)
