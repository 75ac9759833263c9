import signal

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
