import pickle

import numpy as np
import pandas as pd
import pytest

from lstm_lab.data import Corpus, load, read
from lstm_lab.errors import DataError, SettingError


def rows(word, count, labels=("ham", "spam")):
    texts = [f"{word} message {n}" for n in range(count)]
    return pd.DataFrame({"text": texts, "label": [labels[n % len(labels)] for n in range(count)]})


def sizes(corpus):
    return [len(frame) for frame in corpus.splits.values()]


def test_one_file_is_split_and_the_choices_are_announced(file, capsys):
    frame = pd.concat([rows("a", 500), rows("b", 1, ["rare"]), rows("c", 1, [""]), rows("d", 1, ["HAM"])])
    corpus = load(file(frame.to_csv(index=False), "mail.csv"))
    assert (corpus.name, sizes(corpus), corpus.not_evaluated) == ("mail.csv", [354, 48, 100], ["rare"])
    assert "rare" in set(corpus.train.label)
    printed = capsys.readouterr()
    assert printed.out == ""
    for words in ("text from 'text'", "1 row without a label", "'HAM' as 'ham'", "not evaluated"):
        assert words in printed.err
    assert pickle.loads(pickle.dumps(corpus.subset(train=3))).reading.rows == 502
    assert sizes(load(rows("a", 100), test=0.5, validation=0)) == [50, 0, 50]


@pytest.mark.parametrize("seed", range(8))
def test_no_chain_of_texts_and_groups_straddles(seed):
    random = np.random.default_rng(seed)
    frame = rows("a", 300).assign(
        text=[f"message number {n}" for n in random.integers(0, 900, 300)],
        customer=[
            random.choice([f"c{n}", f" C{n}", ""], p=[0.6, 0.3, 0.1]) for n in random.integers(0, 200, 300)
        ],
    )
    corpus = load(frame, group="customer", seed=seed)
    assert sum(sizes(corpus)) == 300
    subset = corpus.subset(train=100)
    for each in [corpus, subset, *corpus.folds(3), *subset.folds(2)]:
        pooled = pd.concat(each.splits, names=["split"]).reset_index()
        assert each.twins_removed == 0
        assert pooled.groupby("text").split.nunique().max() == 1
        assert pooled[pooled.group != ""].groupby("group").split.nunique().max() == 1
    assert all(sizes(corpus))


def test_a_few_large_groups_still_give_three_splits():
    assert sizes(load(rows("a", 80).assign(shop=np.arange(80) // 20), group="shop")) == [40, 20, 20]


def test_a_column_called_group_means_nothing_unasked():
    frames = [rows(word, 4).assign(group="x") for word in "abc"]
    assert sizes(Corpus("x", *frames)) == [4, 4, 4]


def test_given_splits_are_matched_to_the_training_labels(capsys):
    train = rows("a", 40, [0, 1]).assign(who=range(40))
    validation = rows("b", 6, ["0", "1.0", "odd"]).assign(who=range(100, 106))
    test = pd.concat([rows("c", 3, [1.0, 0.0, 5.0]), train[:1]]).assign(who=[7, 200, 201, 202])
    corpus = load(train, validation=validation, test=test, group="who")
    assert (sizes(corpus), corpus.twins_removed, corpus.official_test) == ([38, 4, 4], 2, True)
    assert corpus.validation.label.dtype == corpus.train.label.dtype
    assert corpus.test.label.tolist() == [1, 0, 5, 0]
    assert corpus.reading.unseen == {"odd": 2, 5: 1}
    assert "'odd'" in capsys.readouterr().err


def test_a_folder_of_split_files(file, tmp_path):
    for name, count in [("Train.csv", 50), ("dev.csv", 6), ("test.csv", 8)]:
        file(rows(name, count).to_csv(index=False), f"set/{name}")
    assert sizes(load(tmp_path / "set")) == [50, 6, 8]
    assert read(tmp_path / "set").reading.rows == 64
    assert read(tmp_path / "set", classes=["ham", "spam"]).reading.rows == 8
    file(
        rows("x", 8).rename(columns={"label": "place"}).assign(place=["a", "b"] * 4).to_csv(), "set/test.csv"
    )
    corpus = load(tmp_path / "set")
    assert sizes(corpus) == [40, 6, 10]
    assert "has no labels" in repr(corpus.reading)
    with pytest.raises(DataError, match="--label"):
        load(rows("a", 20), test=tmp_path / "set" / "test.csv")


def test_a_folder_of_split_folders(reviews):
    corpus = load(reviews)
    assert corpus.classes == ["neg", "pos"]
    assert len(corpus.test) == len(list(reviews.glob("test/*/*.txt")))
    assert corpus.reading.without_label == len(list(reviews.glob("train/unsup/*.txt")))


def test_named_data_takes_no_file_options():
    with pytest.raises(SettingError, match="named data set"):
        load("imdb", text="body")
    with pytest.raises(DataError, match="No file or data set"):
        load("absent.csv")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("added", [1, 50])
def test_no_more_rows_change_sides_than_were_added(added, seed):
    def sides(frame):
        return {text: split for split, part in load(frame, seed=seed).splits.items() for text in part["text"]}

    labels = ("ham", "ham", "ham", "spam", "eggs")
    before = sides(rows("old", 2000, labels))
    after = sides(pd.concat([rows("new", added, labels), rows("old", 2000, labels)[::-1]]))
    assert sum(after[text] != split for text, split in before.items()) <= added + 1
