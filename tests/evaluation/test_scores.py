from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from lstm_lab.evaluation.answers import Answers
from lstm_lab.evaluation.scores import Scores


@pytest.mark.parametrize("n_classes", [2, 5, 900])
def test_scores_agree_with_scikit_learn_and_unseen_labels_are_errors(n_classes):
    rng = np.random.default_rng(n_classes)
    table = rng.dirichlet(np.full(n_classes, 1 / n_classes), 4000)
    labels = (table.cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)  # drawn as stated, so calibrated
    labels[:10] = -1

    def answer(texts):
        rows = table[np.array(texts, int)]
        return Answers(rows.argmax(axis=1), rows.max(axis=1), rows, np.arange(n_classes))

    model = SimpleNamespace(classes_=np.arange(n_classes), answer=answer)
    scores = Scores.of(model, pd.DataFrame({"text": np.arange(4000).astype(str), "label": labels}))

    right, confidence = table.argmax(axis=1) == labels, table.max(axis=1)
    assert (scores.accuracy, scores.unseen) == (right.mean(), [-1])
    assert scores.macro_f1 == pytest.approx(f1_score(labels, table.argmax(axis=1), average="macro"))
    assert scores.majority_rate == pd.Series(labels).value_counts().max() / 4000
    assert scores.calibration_error < 0.03
    assert scores.coverage().loc[0.8, "accuracy"] == right[confidence >= 0.8].mean()
    assert scores.errors(3)["confidence"].tolist() == sorted(confidence[~right], reverse=True)[:3]
