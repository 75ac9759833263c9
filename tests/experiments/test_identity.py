import importlib
import shutil
import sys
import threading

import pytest
from toy_models import Guesser

from lstm_lab.experiments import compare, identity
from lstm_lab.experiments.identity import code_identity, describe, digest

CELL = """
import functools, re
import numpy as np
WIDTH = 8
TABLE = np.arange(5000)
KINDS = {"gru", "lstm"}
PATTERN = re.compile("a+")
UNUSED = 1

class Block:
    depth = 2
    @property
    def size(self):
        return 3

@functools.cache
def helper(n):
    return helper(n - 1) if n else 4

def make(rate):
    def build(vocab_size, n_classes, scale=5):
        import keras  # comment
        inner = lambda: [WIDTH for _ in KINDS]
        return rate, inner, helper(1), Block(), TABLE, PATTERN, np.tanh, 6
    return build

build = functools.partial(make(0.1), n_classes=7)
"""


def key_of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return digest(describe(namespace["build"]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("WIDTH = 8", "WIDTH = 9"),
        ("UNUSED = 1", "TABLE[2500] = 0"),
        ('"gru"', '"rnn"'),
        ("a+", "b+"),
        ("depth = 2", "depth = 3"),
        ("return 3", "return 4"),
        ("else 4", "else 5"),
        ("scale=5", "scale=6"),
        (", 6", ", 7"),
        ("np.tanh", "np.sin"),
        ("n - 1", "n + 1"),
        ("make(0.1)", "make(0.2)"),
        ("n_classes=7", "n_classes=8"),
    ],
)
def test_whatever_a_function_depends_on_counts(old, new):
    assert key_of(CELL.replace(old, new)) != key_of(CELL)


@pytest.mark.parametrize(("old", "new"), [("# comment", "\n"), ("UNUSED = 1", "UNUSED = 2\n\n")])
def test_what_it_does_not_depend_on_does_not(old, new):
    assert key_of(CELL.replace(old, new)) == key_of(CELL)


def test_keys_are_equal_across_processes_and_need_no_tensorflow(python):
    script = f"""{CELL}
import sys
from lstm_lab.experiments.identity import describe, digest
print(digest(describe(build)), "tensorflow" in sys.modules)
"""
    assert python("-c", script).communicate()[0].split() == [key_of(CELL), "False"]


@pytest.mark.parametrize(
    "source",
    [
        "import my_layers\ndef build(): return my_layers.WIDTH",
        "def build():\n import my_layers\n return my_layers.WIDTH",
        "def build():\n from my_layers import WIDTH\n return WIDTH",
    ],
)
def test_a_users_module_counts(tmp_path, monkeypatch, source):
    monkeypatch.syspath_prepend(tmp_path)
    keys = []
    for width in 8, 8, 128:
        (tmp_path / "my_layers.py").write_text(f"WIDTH = {width}")
        importlib.invalidate_caches()
        keys.append(key_of(source))
        del sys.modules["my_layers"]
    assert keys[0] == keys[1] != keys[2]


def test_a_named_file_counts(tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("cat 1")
    before = describe(str(vectors))
    vectors.write_text("cat 0.5")
    assert describe(str(vectors)) != before


def test_settings_that_cannot_be_compared_are_never_reused(corpus, capsys):
    lock = threading.Lock()

    class Locked(Guesser):
        def predict(self, texts):
            with lock:
                return super().predict(texts)

    assert [compare(corpus, {"a": Locked()})["a"].reused for _ in range(2)] == [False, False]
    assert "cannot be reused" in capsys.readouterr().err


def test_computing_modules_count_and_plots_do_not(tmp_path, monkeypatch):
    copy = shutil.copytree(identity.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(identity, "PACKAGE", copy)
    before = code_identity.__wrapped__()
    for name, counts in [
        ("reporting/plot/style.py", False),
        ("cli/__init__.py", False),
        ("engine/cells.py", True),
    ]:
        (copy / name).write_text("changed = True")
        assert (code_identity.__wrapped__() != before) == counts
