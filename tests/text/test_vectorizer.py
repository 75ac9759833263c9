import pickle
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from lstm_lab import Vectorizer
from lstm_lab.errors import DataError, SettingError
from lstm_lab.support.normal_forms import normalized
from lstm_lab.text import UNKNOWN, as_texts, strings, tokenizer


@pytest.mark.parametrize(
    ("settings", "text", "cleaned"),
    [
        ({}, "ÉTÉ E\u0301te\u0301", "été été"),
        ({}, "don’t don't it\x89Ûªs", "don't don't it's"),
        ({}, "good<br />bad a\u00a0b red\u2028fox wait\x85what", "good bad a b red fox wait what"),
        ({"strip_tags": False, "strip_punctuation": True}, "a<BR>b <i>c</i>", "a b i c i"),
        ({}, '<a href="x">link</a> if a <b and c> d', "link if a < b and c > d"),
        ({}, "<NullPointerException> in List<String><P>", "< nullpointerexception > in list < string >"),
        ({"edition": 1}, "List<String> x", "list x"),
        ({}, "Fish &amp; chips, 2!😀", "fish & chips , 2 ! 😀"),
        ({}, "see https://example.org/a?b=1 or WWW.example.org, awww.nice", "see or awww . nice"),
        ({"strip_urls": False, "strip_punctuation": True}, "http://a.b", "http a b"),
        ({"lowercase": False}, "Été", "Été"),
        ({"strip_punctuation": True, "strip_digits": True}, "'Top' 10 «films»...ever's", "top films ever's"),
        ({}, "很好吃ok ไม่ดี", "很 好 吃 ok ไ ม่ ดี"),
        ({}, "İyi iyi i\u0307yi ΟΔΟΣ Σ", "iyi iyi iyi οδος σ"),
        ({"edition": 1}, "İyi iyi", "i\u0307yi iyi"),
        ({}, "यह अच्छा है", "यह अच्छा है"),
        ({}, "\ufeffsoft\u00adly a\x00b \ud800", "softly a b ?"),
    ],
)
def test_cleaning(settings, text, cleaned):
    assert Vectorizer(**settings).clean([text]) == [cleaned]


@pytest.mark.parametrize(
    ("kind", "tokens"),
    [("word", ["żó", "łw", "!"]), ("char", list("żó łw!")), ("char_ngram", ["żó ", "ó ł", " łw", "łw!"])],
)
def test_each_kind_of_token_decodes_to_its_text(kind, tokens):
    fitted = Vectorizer(tokens=kind).fit(["Żó  łw!", "a"])
    assert fitted.tokenize(["Żó  łw!", "a", ""]) == [tokens, ["a"], []]
    rows = fitted.encode(["Żó  łw!", "a", " "]).padded()
    assert [fitted.decode(row) for row in rows] == [*fitted.clean(["Żó  łw!"]), "a", "[UNK]"]


@pytest.mark.parametrize("keep", ["start", "end", "both"])
@pytest.mark.parametrize("keep_unknown", [True, False])
def test_encoding_matches_plain_python(keep, keep_unknown, monkeypatch):
    monkeypatch.setattr(strings, "_CHUNK_CHARACTERS", 500)
    rng = np.random.default_rng(0)
    rows = [[f"w{n}" for n in rng.zipf(1.4, rng.integers(0, 14))] for _ in range(300)]
    counts = Counter(word for row in rows for word in row)
    words = sorted(counts, key=lambda word: (-counts[word], word))[:18]
    texts = [" ".join(row) for row in rows]
    fitted = Vectorizer(vocab_size=20, max_length=6, keep=keep, keep_unknown=keep_unknown).fit(texts)
    assert fitted.vocabulary == ("", "[UNK]", *words)
    assert fitted.count(texts) == counts
    encoded = fitted.encode(texts)
    for position, row in enumerate(rows):
        ids = [words.index(word) + 2 if word in words else 1 for word in row if keep_unknown or word in words]
        kept = {"start": ids[:6], "end": ids[-6:], "both": ids[:2] + ids[2:][-4:]}[keep]
        assert encoded[position].tolist() == (kept or [UNKNOWN])
    order = rng.permutation(300)[:40]
    assert np.array_equal(encoded.take(order).padded(8), encoded.padded(8)[order])


def test_long_words_are_cut_into_pieces_that_decode_to_them():
    text = "flood flooding ## fire don't"
    fitted = Vectorizer(tokens="piece").fit([text])
    assert fitted.tokenize([text]) == [["floo", "##d", "floo", "##ding", "#", "#", "fire", "don'", "##t"]]
    assert fitted.decode(fitted.encode([text])[0]) == "flood flooding # # fire don't"


def test_a_grid_encodes_each_split_once(reviews, monkeypatch):
    texts, _ = reviews(150, seed=91)
    first = Vectorizer().fit(texts).encode(texts)
    monkeypatch.setattr(tokenizer, "_map_chunks", None)
    assert Vectorizer().fit(list(texts)).encode(pd.Series(texts)) is first
    monkeypatch.undo()
    assert Vectorizer().fit(texts).encode([*texts[:-1], "other"]).lengths[-1] == 1
    assert Vectorizer(max_length=2).fit(texts).encode(texts).lengths.max() == 2


def test_refitting_and_copying_keep_ids_and_vocabulary_in_step():
    fitted = Vectorizer().fit(["a a b"])
    assert fitted.encode(["b"])[0].tolist() == [3]
    assert pickle.loads(pickle.dumps(fitted.fit(["b"]))).encode(["b"])[0].tolist() == [2]


def test_texts_come_in_any_container():
    texts = ["a b", "None"]
    for held in (tuple(texts), iter(texts), np.array(texts), pd.Series(texts, [7, 3]), pd.DataFrame(texts)):
        assert as_texts(held) == texts


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "Put it in a list"),
        (["a", None], "Text 1"),
        (np.array([["a", "b"]]), "one column"),
        (3, "int"),
    ],
)
def test_what_is_not_a_list_of_texts_is_refused(texts, message):
    with pytest.raises(DataError, match=message):
        as_texts(texts)


def test_mistakes_name_their_cause():
    with pytest.raises(DataError, match="No token"):
        Vectorizer(strip_punctuation=True).fit(["?!", ""])
    with pytest.raises(SettingError, match="call fit"):
        Vectorizer().encode(["a"])
    with pytest.raises(SettingError, match="does not fit"):
        Vectorizer().fit(["a"]).encode(["a a a"]).padded(2)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_a_long_run_of_marks_reaches_the_slow_sort_already_in_order(form, monkeypatch):
    marks = np.random.default_rng(0).choice(
        list("\u0301\u0323\u0344\u0651\u0f73\uff9e"[: 5 + (form == "NFKC")]), 3000
    )
    text, handed, normalize = f"a{''.join(marks)} é", [], unicodedata.normalize
    expected = normalize(form, text)
    monkeypatch.setattr(unicodedata, "normalize", lambda *given: handed.append(given[1]) or normalize(*given))
    assert normalized(text, form) == expected
    ranks = [*map(unicodedata.combining, handed[-1][1:-2])]
    assert ranks == sorted(ranks)
