"""Models that earlier releases saved, with the answers that those releases gave. Never regenerate them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lstm_lab import TextClassifier, load_model
from lstm_lab.training.groups import TECHNIQUES_OFF

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent for path in HERE.glob("format_*/*/model.json"))


def answers_of(folder):
    for path in folder.parent.glob("*.json"):
        if folder.name in (expected := json.loads(path.read_bytes())):
            return expected["texts"], expected[folder.name]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_it_opens_whole_and_answers_as_it_did_also_when_saved_again(folder, tmp_path):
    (texts, expected), old = answers_of(folder), json.loads((folder / "model.json").read_bytes())
    load_model(folder).save(tmp_path / "again")
    for model in load_model(folder), load_model(tmp_path / "again"):
        np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-5)
        assert (model.source_, model.temperature_) == (old["source"], old["temperature"])
        assert model.classes_.tolist() == old["classes"]["values"]
        if isinstance(model, TextClassifier):
            assert list(model.vectorizer_.vocabulary) == old["vocabulary"]
            assert model.history_.to_dict("list") == old["history"]
            assert (model.best_epoch_, model.shortcut_share_) == (
                old["best_epoch"],
                old.get("shortcut_share", 0),
            )
    if isinstance(model, TextClassifier):
        scores = np.asarray(model.network_(model.vectorizer_.encode(texts).padded()))
        np.testing.assert_allclose(scores, np.array(expected)[:, -scores.shape[1] :], atol=1e-5)


def test_only_a_users_own_network_needs_keras():
    script = """
import sys, lstm_lab as lab
for folder in sys.argv[1:]:
    lab.load_model(folder).explain("a fine film")
assert not {"keras", "tensorflow"} & sys.modules.keys()
"""
    assert len(FOLDERS) >= 12
    subprocess.run(
        [sys.executable, "-c", script, *(path for path in FOLDERS if path.name != "own")], check=True
    )


def test_a_format_1_network_keeps_the_settings_that_it_was_trained_with():
    settings = TextClassifier.load(HERE / "format_1" / "network").get_params()
    assert settings.items() >= TECHNIQUES_OFF.items()
    assert (settings["tokens"], settings["keep"]) == ("word", "end")
