"""No command loses, exposes or litters a user's files."""

import os
import signal
import stat
import subprocess
import sys
import time

import pandas as pd
import pytest

import lstm_lab as lab
from lstm_lab.cli import main
from lstm_lab.errors import StorageError
from lstm_lab.support.storage import PARTIAL_PREFIX

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and signals")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, reviews):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["jan.csv", "feb.csv"]):
        texts, labels = reviews(60, ("+ve", "-ve"), seed)
        pd.DataFrame({"text": texts, "label": labels}).to_csv(name, index=False)
    lab.train("jan.csv", "model", model="baseline")


def test_predictions_for_other_rows_are_replaced_only_on_request(tmp_path):
    lab.predict("model", "jan.csv", "answers.csv")
    january = (tmp_path / "answers.csv").read_bytes()
    with pytest.raises(StorageError, match="other rows"):
        lab.predict("model", "feb.csv", "answers.csv")
    assert (tmp_path / "answers.csv").read_bytes() == january

    with (tmp_path / "jan.csv").open("a") as grown:
        grown.write("superb again,+ve\n")
    lab.predict("model", "jan.csv", "answers.csv")
    assert len(pd.read_csv("answers.csv")) == 61

    (tmp_path / "feb.csv").replace("jan.csv")
    with pytest.raises(StorageError, match="other rows"):
        lab.predict("model", "jan.csv", "answers.csv")
    lab.predict("model", "jan.csv", "answers.csv", overwrite=True)
    assert len(pd.read_csv("answers.csv")) == 60


@posix
def test_a_read_only_file_is_never_replaced(tmp_path):
    (tmp_path / "answers.csv").write_text("mine")
    (tmp_path / "answers.csv").chmod(0o444)
    with pytest.raises(StorageError, match="read-only"):
        lab.predict("model", "jan.csv", "answers.csv", overwrite=True)
    assert (tmp_path / "answers.csv").read_text() == "mine"


@posix
def test_what_was_private_stays_private(tmp_path):
    lab.predict("model", "jan.csv", "answers.csv")
    modes = {tmp_path / name: 0o600 for name in ("answers.csv", "model-report.html")}
    modes |= {tmp_path / "model": 0o700} | dict.fromkeys((tmp_path / "model").iterdir(), 0o600)
    for path, mode in modes.items():
        path.chmod(mode)
    lab.train("feb.csv", "model", model="baseline", overwrite=True)
    lab.predict("model", "jan.csv", "answers.csv")
    now = [*(path for path in modes if path.parent == tmp_path), *(tmp_path / "model").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in now} == {0o600, 0o700}


def test_guarded_cells_are_counted_and_come_back_as_they_were(capsys):
    lab.predict("model", "jan.csv", "answers.csv")
    assert "apostrophe before 120 cells" in capsys.readouterr().err
    assert set(pd.read_csv("answers.csv")["prediction"]) == {"'+ve", "'-ve"}
    assert lab.evaluate("model", "answers.csv").accuracy == lab.evaluate("model", "jan.csv").accuracy > 0.9


@pytest.mark.parametrize(
    "model",
    [
        lab.BaselineClassifier(),
        *(lab.TextClassifier(units=4, epochs=1, tokens=kind) for kind in ("word", "piece")),
    ],
)
def test_a_repeated_sentence_and_a_card_number_are_not_saved(model, reviews, tmp_path):
    texts, labels = reviews(100)
    secret = "zelda owes quentin 4111111111111111 today"
    texts += [secret, secret, "card 5500005555555559 and iphone15", "my iphone15"]
    model.set_params(validation_fraction=0).fit(texts, [*labels, "bad", "bad", "good", "good"]).save(
        tmp_path / "saved"
    )
    saved = b"".join(path.read_bytes() for path in (tmp_path / "saved").iterdir())
    assert b"ne15" in saved
    assert not any(each in saved for each in (b"41111111", b"55000055", b"zelda owes", b"owes quentin"))


@posix
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_a_killed_command_leaves_nothing_for_good(tmp_path, how):
    pd.concat([pd.read_csv("jan.csv")] * 10_000).to_csv("many.csv", index=False)
    command = [sys.executable, "-m", "lstm_lab", "predict", "model", "many.csv", "--out", "answers.csv"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(
            each.stat().st_size for each in tmp_path.glob(f"{PARTIAL_PREFIX}*")
        ):
            time.sleep(0.005)
        process.send_signal(getattr(signal, how))
    assert process.returncode == {"SIGTERM": 143, "SIGKILL": -9}[how]
    assert any(tmp_path.glob(f"{PARTIAL_PREFIX}*")) == (how == "SIGKILL")
    lab.predict("model", "jan.csv", "answers.csv")
    assert not any(tmp_path.glob(f"{PARTIAL_PREFIX}*"))


@pytest.mark.parametrize("litter", [".DS_Store", "Thumbs.db"])
def test_a_file_managers_litter_does_not_block_an_overwrite(tmp_path, litter):
    arguments = ["export", "model", "--out", "served", "--format", "onnx", "--overwrite"]
    assert main(arguments) == 0
    for folder in ("served", "model"):
        (tmp_path / folder / litter).write_bytes(b"\0")
    assert main(arguments) == 0
    lab.train("feb.csv", "model", model="baseline", overwrite=True)
    (tmp_path / "served" / "notes.txt").write_text("mine")
    assert main(arguments) == 1
