import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

SCRIPT = """
import sys
sys.modules["tensorflow"] = None  # importing it is now an error
import numpy as np
from lstm_lab import TextClassifier
from lstm_lab.models.network import add_shortcut, build_network, seeded
from lstm_lab.text import Sequences
from lstm_lab.training.batches import Rows
from lstm_lab.training.loop import fit_network
from lstm_lab.training.ngrams import fit_shortcut
from lstm_lab.training.recipe import Recipe
from lstm_lab.training.runner import Runner, choose_path

settings = TextClassifier(units=(8, 8), embedding_dim=8, dropout=0.1, learning_rate=0.03, epochs=4)
recipe = Recipe.sized(settings.get_params())
schedule = recipe.schedule
assert schedule.adversarial
rng = np.random.default_rng(0)
classes, lengths = rng.integers(2, size=128), rng.integers(1, 6, 128, dtype=np.int32)
rows = Rows(Sequences(np.repeat(classes + 2, lengths).astype(np.int32), lengths), classes)
with seeded(0):
    network = build_network(recipe.architecture, 4, 2)
runner = Runner(network, choose_path(network, True), schedule.make_optimizer(), class_weights=np.ones(2))
assert runner.path.startswith("keras-")
assert fit_network(runner, schedule, rows, rows, 0)[-1]["validation_accuracy"] == 1
blended = add_shortcut(network, fit_shortcut(rows, np.ones(2), 0), 1.0)
assert (Runner(blended, runner.path).predict(rows.sequences).argmax(1) == classes).all()
"""


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch, from the bench extra")
def test_networks_train_from_ids_without_tensorflow():
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
