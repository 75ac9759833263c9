"""A map of a network's word vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from lstm_lab.errors import DataError
from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.evaluation.scores import printable
from lstm_lab.reporting.plot.style import COLOURS, colours, legend, new_figure, styled
from lstm_lab.text import UNKNOWN

_MOST_LABELS, _MOST_TRIES = 70, 400


@styled
def word_map(model: TextClassifier, dataset: str, words: Sequence[str] = (), count: int = 1000) -> Figure:
    """The `count` commonest tokens, along the two directions in which their vectors differ most.

    Colours are the model's answer to each token alone. Those of `words` that it knows are named first.
    """
    vocabulary = model.vectorizer_.vocabulary
    wanted = [number for number in model.vectorizer_.encode(words).ids.tolist() if number != UNKNOWN]
    ids = list(dict.fromkeys([*wanted, *range(UNKNOWN + 1, len(vocabulary))[:count]]))
    vectors = model.word_vectors_[ids] - model.word_vectors_[ids].mean(axis=0)
    if min(vectors.shape) < 2:
        raise DataError("A map needs at least two tokens, with vectors of at least two numbers.")
    directions, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
    places, shares = directions[:, :2] * sizes[:2], sizes**2 / (sizes**2).sum()
    tokens = [vocabulary[number] for number in ids]
    answers = np.array(model.class_names_)[model.predict_proba(tokens).argmax(axis=1)]

    figure = new_figure(f"A map of {len(ids):,} word vectors: {printable(dataset, 80)}", 9, 6)
    panel = figure.subplots()
    dots = {
        f"alone, it is answered {printable(name)}": panel.scatter(
            places[answers == name, 0], places[answers == name, 1], 9, color=colour, alpha=0.5, lw=0
        )
        for name, colour in colours(model.class_names_).items()
        if name in answers
    }
    panel.set(xticks=[], yticks=[], xlabel=f"first direction: {shares[0]:.0%} of the variance")
    panel.set(ylabel=f"second direction: {shares[1]:.0%}")
    panel.margins(0.08)
    if len(dots) <= len(COLOURS):
        legend(panel, dots, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=2)
    figure.draw_without_rendering()
    outermost = np.argsort(-np.linalg.norm(places, axis=1))[:_MOST_TRIES]
    _name(
        panel, tokens, places, list(dict.fromkeys([*range(len(set(wanted))), *outermost])), len(set(wanted))
    )
    return figure


def _name(panel: Axes, tokens: list[str], places: np.ndarray, order: list[int], bold: int) -> None:
    """In that order, leaving out each name that would cover an earlier one."""
    taken: list[Bbox] = []
    for row in order:
        look: dict[str, Any] = {"weight": "bold" if row < bold else "normal", "size": 9, "in_layout": False}
        text = panel.annotate(
            printable(tokens[row], 20), places[row], (2, 2), textcoords="offset points", **look
        )
        if (box := text.get_window_extent().padded(1)).count_overlaps(taken):
            text.remove()
            continue
        taken.append(box)
        if len(taken) == _MOST_LABELS:
            break
