"""The logistic regression behind the baseline, the shortcut and the n-gram teacher."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.utils import compute_sample_weight
from threadpoolctl import threadpool_limits

from lstm_lab import runtime
from lstm_lab.model.linear_table import LinearTable
from lstm_lab.model.targets import Targets

_MOST_EXACT_CELLS = 5_000_000  # the exact solver holds several tables of (rows or terms) by classes


class ScalableLogistic(LogisticRegression):
    """Exact where memory allows, and otherwise fitted one class against the rest by gradient descent."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, n_classes = X.shape[0], len(np.unique(y))
        with threadpool_limits(1, "blas"):  # so that the result does not depend on the thread count
            if n_classes <= 2 or max(X.shape) * n_classes <= _MOST_EXACT_CELLS:
                return super().fit(X, y, sample_weight)
            weights = compute_sample_weight(self.class_weight, y) * (
                1 if sample_weight is None else sample_weight
            )
            descent = SGDClassifier(
                "log_loss",
                alpha=1 / (self.C * rows),
                fit_intercept=self.fit_intercept,
                max_iter=int(np.clip(1_000_000 // rows, 1, 10)),  # a million steps for each class are enough
                tol=None,
                learning_rate="constant",
                eta0=1.0,
                n_jobs=runtime.threads(),
                random_state=self.random_state or 0,
            ).fit(X, y, sample_weight=weights)
        self.classes_, self.coef_, self.intercept_ = descent.classes_, descent.coef_, descent.intercept_
        self.n_features_in_ = descent.n_features_in_
        return self


def logistic(c: float = 10.0, seed: int = 0) -> ScalableLogistic:
    """`c` is the inverse of the penalty on weights."""
    return ScalableLogistic(C=c, max_iter=1000, solver="newton-cg", random_state=seed)


def as_table(linear: ScalableLogistic, importance: np.ndarray, targets: Targets) -> LinearTable:
    """With a column for each of the targets' outputs."""
    solved = Targets.of(targets.classes)  # scikit-learn has one column for two classes
    both = targets.to_output(solved.logits_by_class(np.vstack([linear.coef_.T, linear.intercept_])))
    return LinearTable.of(np.ascontiguousarray(both[:-1]), importance, both[-1])
