"""scikit-learn's own checks, and its usual arguments."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks as checks

from lstm_lab import BaselineClassifier, TextClassifier, load_model
from lstm_lab.errors import DataError, SettingError
from lstm_lab.training.groups import TECHNIQUES_OFF

QUICK = TECHNIQUES_OFF | {
    "units": 4, "embedding_dim": 4, "bidirectional": False, "input_dropout": 0.0, "dropout": 0.0, "epochs": 1,
    "batch_size": 200, "learning_rate": 0.05, "tokens": "word", "verbose": False,
}  # fmt: skip
OF_SETTINGS = [
    checks.check_estimator_cloneable,
    checks.check_estimator_repr,
    checks.check_valid_tag_types,
    checks.check_no_attributes_set_in_init,
    checks.check_parameters_default_constructible,
    checks.check_get_params_invariance,
    checks.check_set_params,
    checks.check_do_not_raise_errors_in_init_or_set_params,
    checks.check_mixin_order,
]
# The others are about sparse matrices, dtypes and numbers of features.
OF_DATA = [
    checks.check_estimators_unfitted,
    checks.check_estimators_fit_returns_self,
    checks.check_estimators_overwrite_params,
    checks.check_dont_overwrite_parameters,
    checks.check_dict_unchanged,
    checks.check_fit_score_takes_y,
    checks.check_fit_idempotent,
    checks.check_fit_check_is_fitted,
    checks.check_estimators_pickle,
    checks.check_pipeline_consistency,
    checks.check_methods_sample_order_invariance,
    checks.check_methods_subset_invariance,
    checks.check_requires_y_none,
    checks.check_supervised_y_2d,
    checks.check_supervised_y_no_nan,
    checks.check_classifiers_one_label,
    checks.check_classifiers_one_label_sample_weights,
    checks.check_classifiers_regression_target,
    checks.check_classifiers_classes,
    checks.check_sample_weights_list,
    checks.check_sample_weights_pandas_series,
    checks.check_sample_weights_not_an_array,
    checks.check_sample_weights_shape,
    checks.check_sample_weights_not_overwritten,
]


def spelt(rows):
    """The checks bring tables of numbers. Each row becomes a text, with a word for each number."""
    rows = np.round(3 * np.atleast_2d(np.asarray(rows, float))).astype(int)
    return [" ".join(f"c{column}v{value + 500}" for column, value in enumerate(row)) for row in rows]


class OfNumbers:
    def fit(self, X, y, sample_weight=None):
        return super().fit(spelt(X), y, sample_weight=sample_weight)

    def predict_proba(self, X):
        return super().predict_proba(spelt(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = False, True
        return tags


class Network(OfNumbers, TextClassifier):
    pass


class Baseline(OfNumbers, BaselineClassifier):
    pass


@pytest.mark.parametrize("kind", [TextClassifier, BaselineClassifier])
@pytest.mark.parametrize("check", OF_SETTINGS)
def test_the_checks_of_settings(kind, check):
    check(kind.__name__, kind())


@pytest.mark.parametrize(
    "model", [Network(**QUICK | {"epochs": 12}), Baseline()], ids=["network", "baseline"]
)
@pytest.mark.parametrize("check", OF_DATA)
def test_the_checks_with_data(model, check):
    check(type(model).__name__, model)


def plain(kind, **settings):
    own = QUICK | {"epochs": 60} if kind is TextClassifier else {"calibrate": False}
    return kind(**own | {"validation_fraction": 0, "class_weight": None} | settings)


each_kind = pytest.mark.parametrize("kind", [TextClassifier, BaselineClassifier])
SAME, RARE = ["same words"] * 100, ["common"] * 90 + ["rare"] * 10


@each_kind
def test_sample_weights_count_and_a_zero_leaves_no_trace(kind, tmp_path):
    weights = [1] * 90 + [27] * 10 + [0]
    model = plain(kind).fit(X=[*SAME, "secret"], y=[*RARE, "hidden"], sample_weight=weights)
    assert model.predict_proba(X=SAME[:1])[0] == pytest.approx([0.25, 0.75], abs=0.03)
    model.save(tmp_path)
    assert "secret" not in (tmp_path / "model.json").read_text()


@each_kind
def test_class_weights_may_be_a_dict_which_is_saved(kind, tmp_path):
    plain(kind, class_weight={np.int64(7): 9}).fit(SAME, [3] * 90 + [7] * 10).save(tmp_path)
    model = load_model(tmp_path)
    assert model.class_weight == {7: 9}
    assert model.predict_proba(SAME[:1])[0, 1] == pytest.approx(0.5, abs=0.03)
    with pytest.raises(SettingError, match="names 'rate'"):
        plain(kind, class_weight={"rate": 9}).fit(SAME, RARE)


@each_kind
def test_quantities_are_not_classes(kind):
    with pytest.raises(DataError, match=r"continuous.*make them strings"):
        kind().fit(SAME[:60], np.linspace(0, 1, 60))


@each_kind
def test_sample_weights_are_relative(kind, reviews):
    texts, labels = reviews(60)
    light, heavy = (
        plain(kind).fit(texts, labels, sample_weight=scale * (1 + np.arange(60) % 3))
        for scale in (1 / 64, 64)
    )
    np.testing.assert_allclose(light.predict_proba(texts), heavy.predict_proba(texts), atol=1e-5)


def test_dates_may_be_the_keys_of_saved_class_weights(tmp_path):
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[D]")
    plain(BaselineClassifier, class_weight={days[1]: 9}).fit(SAME, days[[0] * 90 + [1] * 10]).save(tmp_path)
    assert load_model(tmp_path).predict_proba(SAME[:1])[0, 1] == pytest.approx(0.5, abs=0.03)
