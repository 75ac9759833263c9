import signal
import unicodedata

import numpy as np
import pytest

# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Keep parsed corpora out of the user's own cache."""
    monkeypatch.setenv("LSTM_LAB_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def reviews():
    """reviews(count, labels, seed) makes up texts in which one word gives the label away."""
    cues = ["superb", "dreadful", "ordinary", "strange"]
    filler = ["the", "plot", "cast", "was", "and", "a", "film", "of", "scene", "quite", "music", "its"]

    def make(count=200, labels=("good", "bad"), seed=0):
        rng = np.random.default_rng(seed)
        texts = []
        for row in range(count):
            words = [cues[row % len(labels)], *rng.choice(filler, rng.integers(3, 10))]
            texts.append(" ".join(rng.permutation(words)))
        return texts, [labels[row % len(labels)] for row in range(count)]

    return make


@pytest.fixture(scope="session")
def awkward():
    """awkward(count, seed) makes up texts out of all that cleaning has a rule or a trap for."""
    signs = (
        "abIis'''\"<>/#_.!=&7²٣İıΣΣςΟßẞſ\u212aǅ’ʼ猫々がｶ한\u1112\u1161\u11abไม่ีก\u095bज़किد\u0651\u0650ệe😀❤"
    )
    unseen = "\u0301\u0323\u0307\u0344\u200d\ufe0f\u00ad\ufeff\x00\x85\u00a0\u2028\u3000\n\t" + " " * 20
    words = "flooding|rock'n'roll|##|[UNK]|[PAD]|www.|WWW.x|http://|HTTPS://a.b|\x89Ûª|\x89Û_|â€™|åÊ"
    markup = "<br>|<BR\t/>|<i>|</p>|<a href='x'>|<String>|&amp;|&lt;|&#39;|&nbsp;"
    parts = [*signs, *unseen, *words.split("|"), *markup.split("|")]

    def make(count, seed=0):
        rng = np.random.default_rng(seed)
        texts = [
            "".join(parts[at] for at in rng.integers(len(parts), size=rng.integers(25))) for _ in range(count)
        ]
        return [
            unicodedata.normalize("NFD", text) if row % 5 == 0 else text for row, text in enumerate(texts)
        ]

    return make
