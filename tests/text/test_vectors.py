import gzip

import numpy as np
import pytest

from lstm_lab import Vectorizer
from lstm_lab.errors import DataError
from lstm_lab.text import Sequences
from lstm_lab.training.corpus_vectors import _count_neighbours, corpus_vectors
from lstm_lab.training.vector_file import read_vectors, vector_width

GLOVE = "the 1 0.5\nété -1 2e-1\n. . . 3 3\nFilm 0.25 -2\nfilm 9 9\nmovie 0.5 -2\nnew_york 1 1\n"


@pytest.fixture(scope="module")
def vectorizer():
    return Vectorizer().fit(["the the the film film été plot"])


def rows_of(lists):
    return Sequences(np.concatenate(lists).astype(np.int32), np.array(list(map(len, lists)), np.int32))


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_are_counted_within_a_text_and_by_nearness(seed):
    rng = np.random.default_rng(seed)
    texts = [rng.integers(1, 9, length) for length in rng.integers(1, 15, 6)]
    expected = np.zeros((9, 9))
    for text in texts:
        for here, there in np.ndindex(len(text), len(text)):
            if 0 < abs(here - there) <= 5:
                expected[text[here], text[there]] += (6 - abs(here - there)) / 5
    assert np.allclose(_count_neighbours(rows_of(texts), (9, 7)).toarray(), expected[:, :7], atol=1e-5)


def test_words_of_one_topic_get_like_vectors_in_both_halves():
    rng = np.random.default_rng(0)
    vectors = corpus_vectors(
        rows_of([2 + 10 * (n % 4) + rng.integers(10, size=6) for n in range(400)]), 42, 8, 0
    )
    topics = np.arange(40) // 10
    for half in np.hsplit(vectors[2:], 2):
        likeness = half @ half.T
        assert likeness[topics[:, None] == topics].min() > likeness[topics[:, None] != topics].max()
    assert not vectors[:2].any()  # padding and the unknown token never occurred


@pytest.mark.parametrize(("texts", "width"), [([[2]], 8), ([[2], [3]], 1), ([[2, 2]], 65)])
def test_a_tiny_corpus_gives_finite_vectors(texts, width):
    vectors = corpus_vectors(rows_of(texts), 4, width, 0)
    assert vectors.shape == (4, width)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("word2vec.txt", f"7 2\n{GLOVE}".replace("\n", " \n").encode()),
        ("windows.txt", f"7 2\n{GLOVE}\n".replace("\n", "\r\n").encode("utf-8-sig")),
        ("tabs.txt", GLOVE.replace(" ", "\t").rstrip().encode()),
        ("decomposed.txt", GLOVE.replace("é", "e\u0301").encode()),
        ("fasttext.vec.gz", gzip.compress(f"7 2\n{GLOVE}".encode(), mtime=0)),
    ],
)
def test_each_form_of_file_gives_the_same_vectors(name, content, vectorizer, tmp_path):
    (tmp_path / name).write_bytes(content)
    longer, vectors = read_vectors(tmp_path / name, vectorizer)
    assert vector_width(tmp_path / name) == 2
    assert longer.vocabulary == ("", "[UNK]", "the", "film", "plot", "été", "movie")
    assert np.allclose(
        vectors / vectors[2, 0], [[0, 0], [0, 0], [1, 0.5], [0.25, -2], [0, 0], [-1, 0.2], [0.5, -2]]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no word vectors"),
        (b"the 1 2\nfilm 1\n", "Line 2 .* 1 numbers, not 2"),
        (b"the 1 2\nfilm 0.5 0.5 0.5\n", "Line 2 .* 3 numbers, not 2"),
        (b"the 1 2\nfilm 1 nan\n", "Line 2 .* no word vector"),
        (b"the 0,5 0,1\n", "Line 1 .* no word vector"),
        (b"1 2\nthe \x00\x00\x80\xbf\x00\x00\x80\xbf", "binary model"),
        (b"the 1 2\nfilm 1 2\ncaf\xe9 1 2\n", "Line 3 .* not UTF-8"),
        (b"the,1,2\n", "no numbers after a space"),
        (b"chat 1 2\n", "no word of the texts"),
    ],
)
def test_a_bad_file_names_its_fault(content, message, vectorizer, tmp_path):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_vectors(tmp_path / "vectors.txt", vectorizer)
