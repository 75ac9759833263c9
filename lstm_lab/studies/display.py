"""Settings and computed sentences, in the form that a notebook shows."""

from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.model.architecture import Architecture
from lstm_lab.support.checks import names_in
from lstm_lab.text import UNKNOWN, TextSettings
from lstm_lab.training.groups import TECHNIQUES_OFF, RowUse, Selection, Steps, Techniques

_GROUPS: dict[str, list[type]] = {
    "text": [TextSettings],
    "network": [Architecture],
    "training": [Steps, Selection, RowUse, Techniques],
}
_NOT_USED = "-"
_OFF = [_NOT_USED, "False", "0.0", "()", "None"]


class Remarks:
    """Paragraphs of plain text. Names of users' files and classes in them are never read as markup."""

    def __init__(self, *paragraphs: str) -> None:
        self.paragraphs = paragraphs

    def __repr__(self) -> str:
        return "\n\n".join(self.paragraphs)

    def _repr_html_(self) -> str:
        return "".join(f'<p class="tex2jax_ignore mathjax_ignore">{escape(p)}</p>' for p in self.paragraphs)


def settings_table(models: Mapping[str, TextClassifier]) -> pd.DataFrame:
    """A column for each model and a row for each setting, less those that are off in all of them."""
    table = pd.DataFrame({name: _settings_in_use(model) for name, model in models.items()})
    return table[~table.isin(_OFF).all(axis=1)]


def step_table(before: TextClassifier, after: TextClassifier) -> pd.DataFrame:
    """The settings in which two models differ."""
    table = pd.DataFrame({"before": before.get_params(), "after": after.get_params()}, dtype=object).map(str)
    return table[table["before"] != table["after"]].drop("validation_fraction", errors="ignore")


def neighbour_table(model: TextClassifier, words: Sequence[str]) -> pd.DataFrame:
    """Each word's nearest among the thousand commonest tokens. Common tokens stand in for unknown words."""
    vectorizer = model.vectorizer_
    known = [word for word in words if UNKNOWN not in vectorizer.encode([word]).ids]
    rows = {
        word: [f"{token} {similarity:.2f}" for token, similarity in model.neighbours(word, 6, 1000).items()]
        for word in known or vectorizer.vocabulary[UNKNOWN + 1 :][: len(words)]
    }
    return (
        pd.DataFrame.from_dict(rows, "index").rename(columns=lambda at: at + 1).rename_axis(columns="nearest")
    )


def _settings_in_use(model: TextClassifier) -> dict[tuple[str, str], str]:
    unused = {"validation_fraction"}  # a comparison brings its own validation rows
    if model.tokens != "char_ngram":
        unused |= {"ngram_size"}
    if model.max_length is None:
        unused |= {"keep"}
    if model.reduce_lr_patience is None:
        unused |= {"reduce_lr_patience", "reduce_lr_factor", "min_learning_rate"}
    if model.early_stopping_patience is None:
        unused |= {"early_stopping_patience"}
    unused |= {name for name, off in TECHNIQUES_OFF.items() if getattr(model, name) == off}
    if model.build is not None:
        unused |= {"engine", *names_in(Architecture)}
    return {
        (title, name): _NOT_USED if name in unused else str(getattr(model, name))
        for title, groups in _GROUPS.items()
        for group in groups
        for name in names_in(group)
    }
