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

rng = np.random.default_rng(0)
labels = rng.integers(2, size=128)
texts = [" ".join(["dull", "fine"][label] for _ in range(rng.integers(1, 6))) for label in labels]
settings = {"units": (8, 8), "embedding_dim": 8, "dropout": 0.1, "learning_rate": 0.03, "epochs": 4}
settings |= {"adversarial": 0.03, "batch_size": 16}
model = TextClassifier(**settings).fit(texts, labels, (texts, labels))
assert model.engine_.startswith("keras-") and model.fitted_settings_["adversarial"] and model.shortcut_share_
assert model.history_["validation_accuracy"].iloc[-1] == 1
on_the_engine = model.predict_proba(texts)
assert np.allclose(model.set_params(engine="keras").predict_proba(texts), on_the_engine, atol=1e-4)
"""


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch, from the bench extra")
def test_networks_train_without_tensorflow():
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
