import time

import numpy as np
import pandas as pd
import pytest

from lstm_lab.data import holdout, text_keys
from lstm_lab.errors import DataError, SettingError


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Creek over the road", "creek  over the\nroad!"),
        ("good<br />bad", "good bad"),
        ("smoke here http://example.org/a", "Smoke here https://example.org/b"),
        ("salt &amp; sand &lt;3", "salt & sand <3"),
        ("it\x89Ûªs late", "it’s late"),
        ("ÉTÉ", "e\u0301te\u0301"),
        ("a\u00a0b", "a b"),
        ("很好。", "很好"),
    ],
)
def test_equal_texts_share_a_key(one, other):
    assert len(set(text_keys([one, other]))) == 1


def test_different_texts_keep_their_own_keys():
    texts = ["", ":)", ":(", "猫", "犬", "ok 😀", "ok 😢", "1 star", "5 star", "a < b > c", "a c", "\ud800"]
    texts += ["http://example.org/a", "http://example.org/b", "कि", "की"]
    assert len(set(text_keys(texts))) == len(texts)


@pytest.mark.parametrize("seed", range(30))
def test_holdout_partitions_rows_without_leaks_or_lost_classes(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, random.integers(1, 60), random.integers(1, 120))
    labels = random.integers(0, random.integers(1, 8), len(groups))
    texts = [random.choice(["text {}", "Text  {}!", "TEXT<br>{}"]).format(group) for group in groups]
    kept, held = holdout(texts, labels, random.uniform(0, 0.95), seed)
    assert sorted([*kept, *held]) == list(range(len(texts)))
    assert not set(groups[kept]) & set(groups[held])
    assert set(labels[kept]) == set(labels)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_holdout_is_stratified_and_leaves_tiny_classes_alone(container):
    labels = np.array(["common"] * 800 + ["rare"] * 200 + ["single"])
    _, held = holdout([f"text {n}" for n in range(1001)], container(labels), 0.1, np.int64(1))
    assert pd.Series(labels[held]).value_counts().to_dict() == {"common": 80, "rare": 20}


def test_holdout_follows_the_seed_and_not_the_row_order():
    texts, labels = np.array([f"text {n}" for n in range(200)]), np.arange(200) % 2

    def held(order, seed):
        return set(texts[order][holdout(texts[order], labels[order], 0.2, seed)[1]])

    forward = np.arange(200)
    assert held(forward, 0) == held(forward[::-1], 0) != held(forward, 1)


def test_a_huge_group_does_not_swamp_the_held_rows():
    texts = ["same"] * 500 + [f"text {n}" for n in range(500)]
    assert {len(holdout(texts, [0] * 1000, 0.1, seed)[1]) for seed in range(20)} == {100}


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_tiny_inputs_are_kept_whole(rows):
    kept, held = holdout(["a", "b"][:rows], [0, 1][:rows], 0.9, 0)
    assert (len(kept), len(held)) == (rows, 0)


def test_holdout_is_quick_on_many_groups():
    texts = [f"short text number {n}" for n in range(200_000)]
    began = time.process_time()
    _, held = holdout(texts, np.arange(200_000) % 1000, 0.1, 0)
    assert time.process_time() - began < 5
    assert len(held) == 20_000


def test_bad_arguments_are_named():
    with pytest.raises(SettingError, match="below 1"):
        holdout(["a"], [0], 10, 0)
    with pytest.raises(SettingError, match="seed"):
        holdout(["a"], [0], 0.1, -1)
    with pytest.raises(DataError, match="2 texts and 1 labels"):
        holdout(["a", "b"], [0], 0.1, 0)
