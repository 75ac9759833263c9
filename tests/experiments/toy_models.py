"""Made-up texts and a light classifier, importable by the processes that the tests start."""

import json
import os
import sys
import time
import uuid
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from lstm_lab.data import Corpus
from lstm_lab.errors import TrainingDiverged
from lstm_lab.estimators.classifier import TextClassifier
from lstm_lab.training.groups import TECHNIQUES_OFF

MOODS = {"glum": "dull", "happy": "great"}
FILLER = ["the", "kettle", "sang", "while", "our", "cat", "slept", "under", "a", "chair"]


def made_up_corpus(rows=(120, 200, 80), seed=0):
    random = np.random.default_rng(seed)

    def split(size):
        labels = [list(MOODS)[row % 2] for row in range(size)]
        texts = [" ".join(random.permutation([*random.choice(FILLER, 8), MOODS[label]])) for label in labels]
        return pd.DataFrame({"text": texts, "label": labels})

    return Corpus("kettles", *map(split, rows), official_test=False)


class Guesser(ClassifierMixin, BaseEstimator):
    """Wrong on a seeded share `noise` of texts. Notes each fit in `log`; waits while `log/hold` exists."""

    def __init__(self, noise=0.1, log=None, random_state=None):
        self.noise = noise
        self.log = log
        self.random_state = random_state

    def fit(self, texts, labels, checkpoint_dir=None):
        if self.log:
            checkpoint = checkpoint_dir and checkpoint_dir / "checkpoint.npz"
            resumed = bool(checkpoint) and checkpoint.exists()
            if checkpoint:
                checkpoint.touch()
            note = {"noise": self.noise, "pid": os.getpid(), "resumed": resumed}
            note |= {"threads": os.environ.get("LSTM_LAB_THREADS"), "forked": "pytest" in sys.modules}
            scratch = Path(self.log, uuid.uuid4().hex)
            scratch.write_text(json.dumps(note))
            scratch.rename(scratch.with_suffix(".json"))
            wait_until(lambda: not Path(self.log, "hold").exists())
            if Path(self.log, "fail").exists():
                raise MemoryError("no room")
        if self.noise > 1:
            raise TrainingDiverged("The loss is not a number.")
        self.classes_ = np.unique(labels)
        return self

    def predict(self, texts):
        draws = np.array([zlib.adler32(text.encode()) for text in texts])
        wrong = [np.random.default_rng([self.random_state, draw]).random() < self.noise for draw in draws]
        return self.classes_[(np.array(["great" in text for text in texts]) ^ wrong).astype(int)]


def small_network(**changes):
    settings = {"units": 4, "embedding_dim": 4, "bidirectional": False, "epochs": 3, "learning_rate": 0.03}
    return TextClassifier(**TECHNIQUES_OFF | settings | {"dropout": 0.2, "input_dropout": 0.2} | changes)


def fits(log):
    return [json.loads(path.read_text()) for path in Path(log).glob("*.json")]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def results(runs):
    return runs.table().drop(columns="seconds")
