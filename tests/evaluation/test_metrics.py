import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from lstm_lab.evaluation.metrics import accuracy_interval, class_report, f1, f1_interval


def guesses(classes, rows=300, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=rows)
    return truth, np.where(random.random(rows) < 0.6, truth, random.integers(classes, size=rows))


@pytest.mark.parametrize(("right", "rows"), [(0, 10), (7, 10), (10, 10), (1270, 1500)])
def test_accuracy_interval_is_wilsons(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    np.testing.assert_allclose(accuracy_interval(right / rows, rows), expected, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_f1_and_report_agree_with_scikit_learn(classes):
    truth, predicted = guesses(classes)
    expected = metrics.f1_score(truth, predicted, average="binary" if classes == 2 else "macro")
    assert f1(truth, predicted, classes) == pytest.approx(expected)
    theirs = metrics.classification_report(truth, predicted, output_dict=True)
    del theirs["accuracy"]
    ours = class_report(truth, predicted, list(map(str, range(classes))))
    np.testing.assert_allclose(ours, [list(row.values()) for row in theirs.values()])


def test_an_absent_class_does_not_lower_the_average():
    truth = np.array([0, 2, 2])
    assert f1(truth, truth, 3) == class_report(truth, truth, ["a", "b", "c"]).f1["macro average"] == 1


def test_f1_interval_matches_the_spread_of_fresh_samples_and_ignores_repeated_seeds():
    fresh = [f1(*guesses(2, seed=seed), 2) for seed in range(300)]
    truth, predicted = guesses(2)
    low, high = f1_interval(truth, predicted, 2, 300)
    assert high - low == pytest.approx(2 * 1.96 * np.std(fresh), rel=0.15)
    assert f1_interval(np.tile(truth, 3), np.tile(predicted, 3), 2, 300) == (low, high)
