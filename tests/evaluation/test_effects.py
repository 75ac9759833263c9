import numpy as np
import pytest

from lstm_lab import BaselineClassifier, TextClassifier
from lstm_lab.errors import SettingError
from lstm_lab.evaluation.answers import Answers
from lstm_lab.evaluation.effects import MOST_CHARACTERS, MOST_WORDS, word_effects


@pytest.fixture(scope="module", params=["network", "baseline"])
def model(request, reviews):
    network = TextClassifier(embedding_dim=8, units=8, epochs=4, learning_rate=0.02, verbose=False)
    return (network if request.param == "network" else BaselineClassifier()).fit(*reviews(300))


def test_removing_the_top_words_moves_the_score_more_than_removing_random_ones(model, reviews):
    rng, falls = np.random.default_rng(0), []
    for text in reviews(20, seed=1)[0]:
        explanation = model.explain(text)
        words, column = explanation.words, model.classes_.tolist().index(explanation.label)
        removed = words["effect"].nlargest(2).index, rng.choice(len(words), 2, replace=False)
        left = model.predict_proba([" ".join(words["word"].drop(rows)) for rows in removed])
        falls.append(explanation.probability - left[:, column])
    top, random = np.mean(falls, axis=0)
    assert top > random + 0.1


def test_another_label_can_be_explained(model):
    assert "against: 'superb'" in repr(model.explain("a superb film", "bad"))
    with pytest.raises(SettingError, match="not one of"):
        model.explain("a film", "fine")


def test_markup_stays_text_and_an_empty_text_works(model):
    page = model.explain('<script src="x">superb</script> <b> &amp;')._repr_html_()
    assert "<script" not in page
    assert "&lt;b&gt;" in page
    assert "&amp;amp;" in page
    assert model.explain("").words.empty
    assert "<b>" in model.explain("")._repr_html_()
    assert model.explain("很好, don’t").words["word"].tolist() == ["很", "好", ",", "don’t"]


@pytest.mark.parametrize("keep", ["start", "end"])
@pytest.mark.parametrize("text", ["word " * 200_000, "x" * 1_000_000], ids=["many words", "one word"])
def test_the_work_on_a_long_text_is_bounded(text, keep):
    def answer(texts):
        assert sum(map(len, texts)) <= len(text) + (MOST_WORDS + 1) * MOST_CHARACTERS
        return Answers(np.zeros(len(texts), int), None, np.full((len(texts), 2), 0.5), np.arange(2))

    assert "The text is long" in repr(word_effects(answer, text, None, keep, ["no", "yes"]))
