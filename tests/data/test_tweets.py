import pandas as pd
import pytest

from lstm_lab.data import kaggle, load
from lstm_lab.errors import DataError

ODD_TEXTS = ["None", "007", 'two\nlines, "quoted"', "it\x89Ûªs salt &amp; sand"]


@pytest.fixture
def tweets(write_tweets):
    rows = [("Creek over the road", 1), *((text, 0) for text in ODD_TEXTS)]
    rows += [*((f"tweet {n}", n % 2) for n in range(94)), ("creek over the road", 0)]
    write_tweets("train.csv", rows)
    return rows


@pytest.mark.parametrize("seed", range(8))
def test_repeats_with_opposite_labels_share_a_split_and_are_reported(tweets, seed):
    corpus = load("disaster-tweets", seed=seed, validation=0.3)
    assert sorted(pd.concat(corpus.splits).itertuples(index=False, name=None)) == sorted(tweets)
    found = corpus.duplicates
    assert (found.repeats, found.conflicts, found.across_splits) == (1, 1, 0)
    assert set(found.rows.text) == {"Creek over the road", "creek over the road"}
    assert found.rows.split.nunique() == 1


def test_the_published_split_keeps_its_rows_and_reports_its_leak(tweets):
    corpus = load("disaster-tweets", published_split=True)
    assert corpus.name == "disaster-tweets (published split)"
    assert set(corpus.test.text) == {text for text, _ in tweets[80:]}
    assert {*corpus.train.text, *corpus.validation.text} == {text for text, _ in tweets[:80]}
    assert corpus.duplicates.across_splits == 1
    assert corpus.subset(test=10).duplicates.across_splits == 0
    assert corpus.folds(5)[0].name == "disaster-tweets (fold 1 of 5)"


def test_missing_tweets_say_what_to_put_where(data_folder):
    assert not kaggle.available()
    with pytest.raises(DataError, match="kaggle competitions download") as refusal:
        load("disaster-tweets")
    assert str(data_folder / "disaster-tweets") in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"id,text\n1,a\n", "columns text and target"),
        (b"text,target\nnice, warm,1\n", "Row 1 .* 3 fields"),
        (b"text,target\na,yes\n", "'yes'"),
        (b'text,target\n"cut off', "damaged"),
        (b"PK\x03\x04\xff", "damaged"),
    ],
)
def test_a_wrong_file_is_refused(data_folder, content, message):
    (data_folder / "disaster-tweets").mkdir()
    (data_folder / "disaster-tweets/train.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        load("disaster-tweets")


def test_a_submission_pairs_kaggles_ids_with_labels(write_tweets, tmp_path):
    write_tweets("test.csv", [(text,) for text in ODD_TEXTS])
    assert kaggle.available("test.csv")
    assert list(kaggle.read_test().text) == ODD_TEXTS
    path = kaggle.write_submission(
        pd.Series([True, False, False, True], index=[9, 8, 7, 6]), tmp_path / "s.csv"
    )
    for wrong, message in [([1, 0], "needs 4 labels"), ([0.2, 0.9, 0.1, 0.5], "not probabilities")]:
        with pytest.raises(DataError, match=message):
            kaggle.write_submission(wrong, path)
    assert path.read_text().split() == ["id,target", "0,1", "3,0", "6,0", "9,1"]


def test_real_tweets(real_data):
    real_data("disaster-tweets/train.csv")
    published = load("disaster-tweets", published_split=True)
    assert (len(published.train) + len(published.validation), len(published.test)) == (6090, 1523)
    assert published.duplicates.across_splits > 0
    folds = load("disaster-tweets").folds(5)
    tested = pd.concat(fold.test for fold in folds)
    assert (len(tested), tested.label.sum()) == (7613, 3271)
    assert all(fold.summary()["total"].sum() == 7613 and not fold.duplicates.across_splits for fold in folds)
