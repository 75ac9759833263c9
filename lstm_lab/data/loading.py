"""One way in for named data sets and users' own files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from lstm_lab.data.corpus import Corpus
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.inputs import open_unlabelled
from lstm_lab.data.files.one_table import Request
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Source, path_of
from lstm_lab.data.named.catalogue import NAMES, load_named
from lstm_lab.data.own_corpus import Held, load_files
from lstm_lab.data.splits import VALIDATION_SHARE
from lstm_lab.errors import DataError, SettingError
from lstm_lab.support.messages import announce, did_you_mean


def load(
    source: Source | Sequence[Source],
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    validation: Held = None,
    test: Held = None,
    unlabelled: Source | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    published_split: bool = False,
) -> Corpus:
    """A corpus from one of `NAMES`, or from a file, a folder, a DataFrame or a list of those.

    `test` is a share of all rows (0.2) and `validation` a share of the rest (0.12); either may be a file or a
    DataFrame instead. Columns go by name or by position from 1. Equal texts, and rows of one `group`, share
    a split, and keep it when rows are added.
    How a file was read is announced on standard error and kept as `corpus.reading`. `unlabelled` is
    a file or folder of more such texts, without labels, for `corpus.unlabelled`. `multi_label` settles
    whether a cell such as a|b is several labels.

    A named data set takes only `seed` and a `validation` share. For "disaster-tweets",
    `published_split=True` tests on the file's last fifth, as the study did, repeats and all.

    >>> corpus = load("movie-snippets", seed=1)
    >>> corpus = load("tickets.csv", text=["subject", "body"], label="team", group="customer")
    """
    files: list[Any] = [*source] if isinstance(source, list | tuple) else [source]
    if not files:
        raise DataError("Name a file or a data set.")
    name = files[0] if isinstance(files[0], str) and not files[1:] else None
    if published_split and name != "disaster-tweets":
        raise SettingError("Only disaster-tweets has a published split; load other data without it.")
    if name in NAMES:
        share = VALIDATION_SHARE if validation is None else validation
        if not isinstance(share, Real) or any(
            each is not None for each in (text, label, group, encoding, sheet, test, unlabelled, multi_label)
        ):
            raise SettingError(
                f"{name} is a named data set, with columns and a test split of its own. "
                f"For a file or folder of that name, pass ./{name}."
            )
        return load_named(str(name), seed, float(share), published_split)
    if name and (path := path_of(name)) and not os.path.lexists(path):
        hint = did_you_mean(name, NAMES)
        raise DataError(f"No file or data set is called {name!r}.{hint} The names are {', '.join(NAMES)}.")
    corpus = load_files(
        files, sheet, Request(text, label, group, encoding, several=multi_label), validation, test, seed
    )
    return corpus if unlabelled is None else _with_unlabelled(corpus, unlabelled, encoding)


def _with_unlabelled(corpus: Corpus, source: Source, encoding: str | None) -> Corpus:
    assert corpus.reading
    with open_unlabelled(source, encoding=encoding, trained_on=corpus.reading.columns) as rows:
        announce(*rows.announcements())
        texts = [text for chunk in rows for text in chunk.texts if text.strip()]
    return replace(corpus, read_unlabelled=partial(list, texts))
