"""The same rules in Arrow and in TensorFlow. tests/exports/ holds tokenizer.json to them."""

import unicodedata

import numpy as np
import pytest

from lstm_lab import Vectorizer
from lstm_lab.backends.unicode_forms import tf, to_nfc
from lstm_lab.text.patterns import all_characters

FLAGS = ("lowercase", "strip_tags", "strip_urls", "strip_punctuation", "strip_digits", "keep_unknown")


@pytest.mark.parametrize("seed", range(16))
def test_textvectorization_gives_the_tokenizers_ids(seed, awkward):
    rng = np.random.default_rng(seed)
    vectorizer = Vectorizer(
        **dict(zip(FLAGS, rng.random(6) < [0.8, 0.7, 0.7, 0.3, 0.3, 0.7], strict=True)),
        tokens=["word", "piece", "char", "char_ngram"][seed % 4],
        keep=["start", "end", "both"][seed % 3],
        max_length=[None, 2, 11][rng.integers(3)],
        edition=1 + seed // 8,
    ).fit(awkward(3000, seed))
    texts = awkward(3000, seed)[:2500] + awkward(500, seed + 100)
    expected = vectorizer.encode(texts)  # many texts, and below a few, since those take narrowed patterns
    assert vectorizer.ragged_ids(texts).to_list() == [expected[row].tolist() for row in range(len(texts))]
    assert all(vectorizer.encode([texts[row]]).ids.tolist() == expected[row].tolist() for row in range(30))


def test_nfc_in_tensorflow_is_pythons():
    rng = np.random.default_rng(0)
    composites = [sign for sign in all_characters() if unicodedata.normalize("NFD", sign) != sign]
    apart = [unicodedata.normalize("NFD", sign) for sign in composites]
    others = sorted(
        {*"".join(each[1:] for each in apart), *filter(unicodedata.combining, all_characters()[:0x1000])}
    )
    mixed = [
        "".join(rng.permutation([*apart[first], composites[second], *(others[at] for at in more)])[cut:])
        for first, second, more, cut in zip(
            *rng.choice(
                np.flatnonzero([not "가" <= sign <= "힣" or sign < "갠" for sign in composites]), (2, 20_000)
            ),
            rng.integers(len(others), size=(20_000, 2)),
            rng.integers(3, size=20_000),
            strict=True,
        )
    ]
    texts = ["", "\u0301", *composites, *apart, *mixed, ""]
    assert [text.decode() for text in to_nfc(tf.constant(texts)).numpy()] == [
        unicodedata.normalize("NFC", text) for text in texts
    ]
    assert to_nfc(tf.constant(["", ""])).numpy().tolist() == [b"", b""]


def test_it_can_be_traced():
    vectorizer = Vectorizer().fit(["a a b"])
    assert tf.function(vectorizer.ragged_ids)(tf.constant(["B a c"])).to_list() == [[3, 2, 1]]
