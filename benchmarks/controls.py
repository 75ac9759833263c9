"""python -m benchmarks.controls [NAME…]: why the SimpleRNN of notebook 02 misses its published score."""

from dataclasses import replace
from pathlib import Path

import cyclopts
import pandas as pd

import lstm_lab as lab
from lstm_lab import studies

_PADDING_WORD = "xpaddingx"


def in_published_form(corpus: lab.Corpus, model: lab.TextClassifier) -> lab.Runs:
    """The study's left padding has no mask, so it acts as one more word. Line breaks leave a word `br`."""

    def padded(rows: pd.DataFrame) -> pd.DataFrame:
        texts = rows["text"].str.replace("<br />", " br ")
        return rows.assign(
            text=f"{_PADDING_WORD} " * (model.max_length or 0) + texts
        )  # the model keeps the end

    corpus = replace(corpus, **{split: padded(rows) for split, rows in corpus.splits.items()})
    model.set_params(vocab_size=model.vocab_size + 1)
    return lab.compare(corpus, {"Left padding, not masked": model})


def at_a_constant_rate(corpus: lab.Corpus, model: lab.TextClassifier) -> lab.Runs:
    """The same run as the notebook's, up to the epoch in which that first halves its rate."""
    return lab.compare(corpus, {"Rate never halved": model.set_params(reduce_lr_patience=None, epochs=80)})


_CONTROLS = {"padding": in_published_form, "rate": at_a_constant_rate}


def main(*names: str, out: Path = Path("outputs/reference/controls.csv")) -> None:
    """Run the controls called padding and rate, or both, and write their scores to OUT."""
    runs = [_CONTROLS[name](studies.rnn_corpus(), studies.rnn_model()) for name in names or _CONTROLS]
    table = pd.concat(each.frame() for each in runs).round(8)
    print(table.to_string(index=False))
    table.to_csv(out, index=False, lineterminator="\n")


if __name__ == "__main__":
    cyclopts.run(main)
