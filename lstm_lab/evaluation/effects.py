"""Why a model said what it said: how far its answer moves when each word in turn is left out."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.evaluation.answers import Answer
from lstm_lab.evaluation.heat_table import BLUE, ORANGE
from lstm_lab.support.label_sets import holds_sets, indicator
from lstm_lab.text.terms import WORD

# Each word costs one prediction of the whole passage, so the passage has a limit.
MOST_WORDS, MOST_CHARACTERS = 600, 6000
MOST_ENCODED_WORDS = 100
_PIECE = re.compile(rf"(?:https?://|www\.)[!-~]+|</?[a-zA-Z]+ */?>|&#?\w+;|(?:{WORD})(?:\u2019\w+)*|\S")
_FULL_COLOUR = 0.5  # the least effect, in log-odds, that may get the strongest colour
_WORDS_LISTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Shows as coloured words in a notebook, and as text elsewhere.

    `words` has each word, its `start` and `end` in `text`, and its `effect`: by how much the log-odds of
    `label` fall without it. A word with a negative effect speaks against `label`.
    """

    text: str
    label: Any
    probability: float
    words: pd.DataFrame
    passage: slice  # the part of the text whose words were tried
    name: str  # what to call `label`

    def __repr__(self) -> str:
        lines = [f"{self.name} ({self.probability:.1%})"]
        for title, sign in (("for", 1), ("against", -1)):
            words = self.words[sign * self.words["effect"] >= 0.005]
            top = words.sort_values("effect", ascending=sign < 0, kind="stable").head(_WORDS_LISTED)
            if listed := [f"{row.word!r:.40} {row.effect:+.2f}" for row in top.itertuples()]:
                lines.append(f"  {title}: {', '.join(listed)}")
        return "\n".join([*lines, self._limit()]).strip()

    def coloured_html(self) -> str:
        """The passage alone: blue words speak for the label, and orange ones against it."""
        strongest = np.abs(self.words["effect"].to_numpy()).max(initial=_FULL_COLOUR)
        parts, done = ["… " if self.passage.start else ""], self.passage.start
        for word, start, end, effect in self.words.itertuples(index=False):
            colour = f"rgba({BLUE if effect > 0 else ORANGE},{0.6 * abs(effect) / strongest:.2f})"
            parts.append(escape(self.text[done:start]))
            parts.append(f'<span style="background:{colour}" title="{effect:+.2f}">{escape(word)}</span>')
            done = end
        parts.append(" …" if self.passage.stop < len(self.text) else "")
        return f'<span dir="auto" style="overflow-wrap:anywhere">{"".join(parts)}</span>'

    def _repr_html_(self) -> str:
        key = " ".join(
            f'<span style="background:rgba({colour},0.4)">{meaning}</span>'
            for colour, meaning in ((BLUE, "for"), (ORANGE, "against"))
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.name)}</b> '
            f"({self.probability:.1%}) <small>{key} {self._limit()}</small></p>"
            f"<p>{self.coloured_html()}</p></div>"
        )

    def _limit(self) -> str:
        if self.passage == slice(0, len(self.text)):
            return ""
        side = "last" if self.passage.start else "first"
        return f"The text is long: effects were measured within its {side} {len(self.words)} words."


def word_effects(
    answer: Answer, text: str, label: Any, keep: str, names: list[str], most: int = MOST_WORDS
) -> Explanation:
    """Explain `label`, or with None the prediction. Of a long text, the "start" or "end" is explained."""
    spans, passage = _choose_words(text, keep, most)
    without = [f"{text[passage.start : start]} {text[end : passage.stop]}" for start, end in spans]
    answers = answer([text, text[passage], *without])
    probabilities, labels = np.asarray(answers.scores), answers.classes.tolist()
    if several := holds_sets(answers.labels):  # by default the likeliest of those that were given, or of all
        column = int(np.argmax(probabilities[0] + indicator(answers.labels[:1], labels)[0]))
    else:
        column = labels.index(answers.labels[:1].tolist()[0])
    column = column if label is None else labels.index(label)
    # Log-odds still move where a probability is already close to 1.
    own, others = probabilities[:, column], np.delete(probabilities, column, axis=1).sum(axis=1)
    odds = np.log(np.maximum(own, 1e-12) / np.maximum(1 - own if several else others, 1e-12))
    words = pd.DataFrame([(text[a:b], a, b) for a, b in spans], columns=["word", "start", "end"])
    words["effect"] = odds[1] - odds[2:]
    return Explanation(text, labels[column], float(own[0]), words, passage, names[column])


def _choose_words(text: str, keep: str, most: int) -> tuple[list[tuple[int, int]], slice]:
    first = max(len(text) - MOST_CHARACTERS, 0) if keep == "end" else 0
    spans = [match.span() for match in _PIECE.finditer(text, first, first + MOST_CHARACTERS)]
    if len(text) <= MOST_CHARACTERS and len(spans) <= most:
        return spans, slice(0, len(text))
    if keep == "end":  # the word at the cut may be a fragment
        spans = spans[1:][-most:]
        return spans, slice(spans[0][0] if spans else first, len(text))
    spans = spans[:-1][:most]
    return spans, slice(0, spans[-1][1] if spans else MOST_CHARACTERS)
