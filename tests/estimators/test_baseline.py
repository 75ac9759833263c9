import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from lstm_lab import BaselineClassifier, tfidf_baseline
from lstm_lab.errors import DataError


def test_it_is_a_scikit_learn_estimator(reviews):
    assert cross_val_score(BaselineClassifier(), *reviews(90, "abc"), cv=2).min() > 0.9


def test_the_solver_for_large_data_learns_too(reviews, monkeypatch):
    monkeypatch.setattr("lstm_lab.training.linear._MOST_EXACT_CELLS", 0)
    model = BaselineClassifier().fit(*reviews(400, "abcd"))
    assert model.score(*reviews(100, "abcd", seed=1)) > 0.95


def test_its_confidence_matches_its_accuracy_under_label_noise(reviews):
    texts, labels = reviews(3000, (0, 1))
    labels = np.array(labels) ^ (np.random.default_rng(0).random(3000) < 0.2)
    model = BaselineClassifier().fit(texts[:1000], labels[:1000], (texts[1000:2000], labels[1000:2000]))
    confidence = model.predict_proba(texts[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(texts[2000:], labels[2000:]), abs=0.04)


def test_class_weights_favour_the_small_class():
    texts, labels = ["same words"] * 100, [0] * 90 + [1] * 10
    for rule, expected in {None: 0.1, "sqrt": 0.25, "balanced": 0.5}.items():
        model = BaselineClassifier(class_weight=rule, calibrate=False).fit(texts, labels)
        assert model.predict_proba(texts[:1])[0, 1] == pytest.approx(expected, abs=0.01)


def test_it_reads_any_script_and_keeps_no_pair_of_one_row():
    model = BaselineClassifier(calibrate=False).fit(["很好吃 🙂", "太慢了 🙁", "ann smith"], ["+", "-", "-"])
    assert model.predict(["好", "慢", "🙂"]).tolist() == ["+", "-", "+"]
    assert "ann smith" not in model.model_.terms
    with pytest.raises(DataError, match="No text holds a word"):
        BaselineClassifier().fit(["?", "!"], [0, 1])


def test_links_and_line_breaks_are_not_words():
    words = tfidf_baseline()["tfidf"].set_params(ngram_range=(1, 1)).build_analyzer()
    assert words("Don\u2019t<br />go https://example.org/x 好吃") == ["don't", "go", "好", "吃"]


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_the_pipeline_and_the_classifier_are_one_model(classes, reviews, awkward):
    texts, labels = reviews(200, classes)
    texts = [f"{text} {more}" for text, more in zip(texts, awkward(200, seed=1), strict=True)]
    kept, pipeline = BaselineClassifier(class_weight=None, calibrate=False), tfidf_baseline()
    new = awkward(200, seed=2) + reviews(50, classes, seed=1)[0]
    np.testing.assert_allclose(
        kept.fit(texts, labels).predict_proba(new), pipeline.fit(texts, labels).predict_proba(new), atol=1e-5
    )


def test_the_pipelines_own_settings_still_count(reviews):
    texts, labels = reviews(60)
    pipeline = tfidf_baseline().set_params(tfidf__min_df=2, tfidf__ngram_range=(1, 1), classifier__C=1e-6)
    pipeline.fit([*texts, "novel"], [*labels, "bad"])
    assert len(pipeline["tfidf"].get_feature_names_out()) == 14  # "novel" is too rare
    assert np.abs(pipeline["classifier"].coef_).max() < 1e-3


def test_the_solver_for_large_data_comes_close_to_the_exact_one(reviews, monkeypatch):
    texts, labels = reviews(600, "abcd")
    weights = np.random.default_rng(0).uniform(0.3, 3, 600)
    exact = tfidf_baseline().fit(texts, labels, classifier__sample_weight=weights).predict_proba(texts)
    monkeypatch.setattr("lstm_lab.training.linear._MOST_EXACT_CELLS", 0)
    near = tfidf_baseline().fit(texts, labels, classifier__sample_weight=weights).predict_proba(texts)
    assert 0 < np.abs(near - exact).mean() < 0.005


def test_terms_are_counted_as_scikit_learn_counts_them(awkward):
    texts = [*awkward(400), "a <br", "> b"]
    weigher = tfidf_baseline()[0]
    np.testing.assert_allclose(
        weigher.fit_transform(texts).toarray(), weigher.transform(texts).toarray(), atol=1e-6
    )
