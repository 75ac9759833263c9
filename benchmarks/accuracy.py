"""python -m benchmarks.accuracy DATA…: TextClassifier's defaults against a tuned TF-IDF baseline."""

from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from threadpoolctl import threadpool_limits

import lstm_lab as lab

_CROSS_VALIDATED = {"disaster-tweets": 5}  # its test labels are not public


def tuned_baseline() -> Any:
    """The penalty with the best five-fold accuracy on the training side, then fitted on all of that."""
    options = {"solver": "newton-cg", "l1_ratios": (0,), "use_legacy_attributes": False}
    linear = LogisticRegressionCV(Cs=[0.3, 1, 3, 10, 30, 100, 300], cv=5, scoring="accuracy", **options)
    return lab.tfidf_baseline().set_params(classifier=linear)


def measure(source: str) -> dict[str, Any]:
    """Both models get the training and validation rows, and are scored on the same test rows."""
    corpus = lab.load(source)
    answers = []
    for fold in corpus.folds(_CROSS_VALIDATED[source]) if source in _CROSS_VALIDATED else [corpus]:
        rows = pd.concat([fold.train, fold.validation])
        texts = fold.test["text"].tolist()
        blend = lab.TextClassifier().fit(rows["text"], rows["label"]).answer(texts)
        with threadpool_limits(1):
            linear = tuned_baseline().fit(rows["text"], rows["label"]).predict(texts)
        answers.append(
            [each == fold.test["label"].to_numpy() for each in (blend.labels, blend.alone, linear)]
        )
    ours, alone, baseline = np.concatenate(answers, axis=1).astype(float)
    return {
        "data": Path(source).name,
        "test_rows": len(ours),
        "default": ours.mean(),
        "lstm_alone": alone.mean(),
        "tuned_tfidf": baseline.mean(),
        "lead": (ours - baseline).mean(),
        "lead_margin": 1.96 * (ours - baseline).std(ddof=1) / np.sqrt(len(ours)),
    }


def main(*data: str, out: Path = Path("outputs/reference/defaults.csv")) -> None:
    """Score the defaults on each of DATA, a name or a path, and write the table to OUT."""
    table = pd.DataFrame([measure(source) for source in data]).round(4)
    print(table.to_string(index=False))
    table.to_csv(out, index=False, lineterminator="\n")


if __name__ == "__main__":
    cyclopts.run(main)
