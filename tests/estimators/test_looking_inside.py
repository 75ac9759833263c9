"""trace and neighbours, against the cells' equations and plain NumPy."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit

import lstm_lab as lab
from lstm_lab.errors import DataError, SettingError

TEXT = "the plot was superb and a <b>film</b> of <script> music"
SMALL = {"embedding_dim": 6, "epochs": 2, "tokens": "word", "ngram_shortcut": False, "verbose": False}


@pytest.fixture(scope="module")
def fitted(reviews):
    @cache
    def fit(cell="lstm", units=(5, 3), pooling="max"):
        return lab.TextClassifier(cell=cell, units=units, pooling=pooling, **SMALL).fit(*reviews(80))

    return fit


def by_hand(cell, inputs, kernel, recurrent, bias):
    h = c = np.zeros(len(recurrent))
    steps = []
    for x in inputs:
        if cell == "lstm":
            i, f, g, o = np.split(x @ kernel + h @ recurrent + bias, 4)
            parts = {"forget": expit(f), "input": expit(i), "output": expit(o), "candidate": np.tanh(g)}
            parts["cell"] = c = parts["forget"] * c + parts["input"] * parts["candidate"]
            h = parts["output"] * np.tanh(c)
        elif cell == "gru":
            (z, r, n), (z2, r2, n2) = np.split(x @ kernel + bias[0], 3), np.split(h @ recurrent + bias[1], 3)
            parts = {
                "update": expit(z + z2),
                "reset": expit(r + r2),
                "candidate": np.tanh(n + expit(r + r2) * n2),
            }
            h = parts["update"] * h + (1 - parts["update"]) * parts["candidate"]
        else:
            parts, h = {}, np.tanh(x @ kernel + h @ recurrent + bias)
        steps.append(parts | {"state": h})
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


def by_layers(model, silenced=None):
    """Each (layer, direction)'s values, and the logit, with one (layer, column) set to 0."""
    weights, found = model.weights_, {}
    inputs = weights["embedding"][model.vectorizer_.encode([TEXT]).ids]
    for layer in range(2):
        for way, order in (("forward", 1), ("backward", -1)):
            own = (
                weights[f"{model.cell}_{layer + 1}.{way}.{part}"]
                for part in ("kernel", "recurrent_kernel", "bias")
            )
            values = by_hand(model.cell, inputs[::order], *own)
            found[layer, order < 0] = {name: each[::order] for name, each in values.items()}
        inputs = np.hstack([found[layer, backward]["state"] for backward in (False, True)])
        if silenced and silenced[0] == layer:
            inputs[:, silenced[1]] = 0
    return found, (inputs.max(axis=0) @ weights["output.kernel"] + weights["output.bias"])[
        0
    ] / model.temperature_


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_a_trace_holds_the_real_gates_and_each_units_real_effect(fitted, cell):
    model = fitted(cell)
    expected, whole = by_layers(model)
    for (layer, backward), values in expected.items():
        trace = model.trace(TEXT, layer, backward)
        found = trace.gates | {"state": trace.state, "cell": trace.cell, "candidate": trace.candidate}
        assert {name for name, each in found.items() if each is not None} == set(values)
        for name, each in values.items():
            np.testing.assert_allclose(found[name], each, atol=1e-5)
        units = len(trace.effects)
        without = np.array([by_layers(model, (layer, backward * units + unit))[1] for unit in range(units)])
        np.testing.assert_allclose(trace.effects.sort_index(), np.sign(whole) * (whole - without), atol=1e-4)
        assert trace.effects.abs().is_monotonic_decreasing
    assert logit(model.predict_proba([TEXT])[0, 1]) == pytest.approx(whole, abs=1e-4)


def test_the_answer_develops_as_the_beginnings_of_the_text_are_answered(fitted):
    words = ["the", "plot", "was", "superb", "and", "unheard"]
    trace = fitted().trace(" ".join(words))
    assert trace.tokens == [*words[:-1], "[UNK]"]
    beginnings = [" ".join(words[: at + 1]) for at in range(6)]
    np.testing.assert_allclose(trace.probabilities, fitted().predict_proba(beginnings), atol=1e-6)


def test_it_shows_text_as_text_and_refuses_what_it_cannot_show(reviews):
    model = lab.TextClassifier(units=3, bidirectional=False, max_length=None, **SMALL).fit(
        *reviews(40, ("<i>", "<u>"))
    )
    page = model.trace(TEXT)._repr_html_()
    assert "chance of &lt;" in page
    assert not any(tag in page for tag in ("<script", "<i>", "<u>"))
    assert "Inside unit 2" in repr(model.trace(TEXT).of_unit(2))
    assert "last 120 of 500" in model.trace("plot " * 500)._repr_html_()
    for options, error in [({"layer": 1}, "layer counts"), ({"backward": True}, "forwards only")]:
        with pytest.raises(SettingError, match=error):
            model.trace(TEXT, **options)
    for text, error in [(" ", "no text"), ([TEXT], "one string"), ("plot " * 2001, "at most 2,000")]:
        with pytest.raises(DataError, match=error):
            model.trace(text)


def test_neighbours_are_nearest_by_cosine(fitted):
    model = fitted()
    tokens, vectors = model.vectorizer_.vocabulary, model.weights_["embedding"]
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = dict(zip(tokens, directions @ directions[tokens.index("superb")], strict=True))
    expected = sorted(set(tokens[2:]) - {"superb"}, key=cosines.get, reverse=True)[:4]
    assert model.neighbours("Superb", 4).to_dict() == pytest.approx(
        {each: cosines[each] for each in expected}, abs=1e-5
    )
    assert set(model.neighbours("superb", among=3).index) <= set(tokens[2:5])
    with pytest.raises(DataError, match="Did you mean 'superb'"):
        model.neighbours("supreb")


def test_a_model_answers_with_its_corpus_s_class_names_also_when_reused(tmp_path):
    corpus = lab.load("movie-snippets").subset(100, 20, 20)
    for _ in range(2):
        model = lab.compare(corpus, {"net": lab.TextClassifier(units=3, **SMALL)}, store=tmp_path)[
            "net"
        ].model
        name = ["negative", "positive"][model.predict([TEXT])[0]]
        assert repr(model.explain(TEXT)).startswith(name)
        assert model.trace(TEXT).name == name
        assert model.explain(TEXT, "positive").label == 1
    assert len(lab.plot.learning_curves(model).axes[0].lines[0].get_xdata()) == 2
