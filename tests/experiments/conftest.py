import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = str(Path(__file__).parent)
sys.path.insert(0, HERE)  # for toy_models


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """Where runs go by default."""
    monkeypatch.setenv("LSTM_LAB_OUTPUT", str(tmp_path / "out"))
    return tmp_path / "out" / "runs"


@pytest.fixture(scope="session")
def corpus():
    from toy_models import made_up_corpus

    return made_up_corpus()


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").mkdir()
    return tmp_path / "log"


@pytest.fixture
def python(tmp_path):
    """Starts Python with the given arguments; whatever still runs after the test is ended."""
    started = []

    def start(*arguments):
        environment = {**os.environ, "PYTHONPATH": HERE}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
