import pickle
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest

from lstm_lab.data import Corpus
from lstm_lab.errors import DataError, SettingError


def frame(texts, labels):
    return pd.DataFrame({"text": texts, "label": labels}, index=range(100, 100 + len(texts)))


def numbered(word, count):
    return frame(
        [f"{word} {n}" for n in range(count)], ["spam" if n % 4 == 0 else "ham" for n in range(count)]
    )


@pytest.fixture
def corpus():
    splits = numbered("train", 400), numbered("validation", 100), numbered("test", 100)
    return Corpus("mail", *splits, read_unlabelled=partial(list, ["TEST 3", "validation 1!", "fresh"]))


def test_a_corpus_describes_itself(corpus):
    assert repr(corpus) == "<Corpus mail: 400 train, 100 validation, 100 test; 2 classes>"
    assert corpus.classes == corpus.label_names == ["ham", "spam"]
    assert corpus.summary().loc["train"].to_dict() == {"ham": 300, "spam": 100, "total": 400}
    assert corpus.summary().index.name == "mail"
    assert corpus.train.index.equals(pd.RangeIndex(400))


def test_twins_leave_the_training_side_and_are_counted():
    train = frame(["A", "b", "c", "C!", "d"], [0, 1, 0, 1, 1])
    corpus = Corpus("x", train, frame(["b", "e", "a."], [1, 0, 0]), frame(["a", "a"], [0, 0]))
    assert [list(rows.text) for rows in corpus.splits.values()] == [["c", "C!", "d"], ["b", "e"], ["a", "a"]]
    found = corpus.duplicates
    assert (found.repeats, found.conflicts, found.twins_removed, found.across_splits) == (2, 1, 3, 0)
    assert len(train) == 5


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (pd.DataFrame({"review": ["a"], "label": [0]}), "columns 'text' and 'label'"),
        (frame(["a", None], [0, 1]), "1 rows without"),
        (frame(["a", 7], [0, 1]), "not strings"),
        (frame(["test 0"], [0]), "no training text"),
    ],
)
def test_unusable_frames_are_refused(corpus, train, message):
    with pytest.raises(DataError, match=message):
        replace(corpus, train=train)


def test_the_fingerprint_follows_the_rows_alone(corpus):
    assert replace(corpus, name="other", train=corpus.train.astype(object)).fingerprint == corpus.fingerprint
    changed = [
        corpus,
        replace(corpus, train=corpus.train[::-1]),
        replace(corpus, test=corpus.test.assign(label="ham")),
        replace(corpus, validation=corpus.test, test=corpus.validation),
    ]
    assert len({each.fingerprint for each in changed}) == 4


def test_unlabelled_texts_lose_their_twins_and_do_not_travel(corpus):
    size = len(pickle.dumps(corpus))
    assert corpus.unlabelled == ["fresh"]
    assert len(pickle.dumps(corpus)) == size
    assert corpus.subset(train=10).unlabelled == corpus.folds(2)[0].unlabelled == []


def test_subsets_are_balanced_seeded_and_named(corpus):
    subset = corpus.subset(train=100, validation=21)
    assert subset.summary().to_numpy().tolist() == [[50, 50, 100], [11, 10, 21], [75, 25, 100]]
    assert subset.name == "mail (subset 100/21/100)"
    assert len(subset.train.merge(corpus.train)) == 100
    assert (
        subset.fingerprint == corpus.subset(100, 21).fingerprint != corpus.subset(100, 21, seed=1).fingerprint
    )
    assert corpus.subset().name == "mail"


def test_impossible_sizes_are_refused(corpus):
    with pytest.raises(DataError, match="subset of 200 but not of 202"):
        corpus.subset(train=202)
    with pytest.raises(SettingError, match="whole number"):
        corpus.subset(test=0.5)
    with pytest.raises(SettingError, match="at least 2"):
        corpus.folds(1)
    with pytest.raises(DataError, match="there are 500"):
        corpus.folds(501)


def test_folds_leave_an_official_test_split_out(corpus):
    for number, fold in enumerate(corpus.folds(5), start=1):
        assert fold.name == f"mail (training side, fold {number} of 5)"
        assert fold.summary().to_numpy().tolist() == [[240, 80, 320], [60, 20, 80], [75, 25, 100]]
        assert not pd.concat(fold.splits).text.isin(corpus.test.text).any()


def test_other_folds_test_every_row_once_and_keep_twins_together(corpus):
    twins = corpus.train[:50].assign(text=lambda rows: rows.text.str.upper())
    corpus = replace(corpus, train=pd.concat([corpus.train, twins]), official_test=False)
    folds = corpus.folds(4)
    assert sorted(text for fold in folds for text in fold.test.text) == sorted(pd.concat(corpus.splits).text)
    for fold in folds:
        rows = pd.concat(fold.splits, names=["split"]).reset_index()
        assert len(rows) == 650
        assert rows.groupby(rows.text.str.lower()).split.nunique().max() == 1
    assert corpus.folds(4)[0].fingerprint == folds[0].fingerprint != corpus.folds(4, seed=1)[0].fingerprint
