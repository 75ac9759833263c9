import csv
import os
import socket
import tarfile
from pathlib import Path

import pytest

REAL_DATA = os.environ.get("LSTM_LAB_DATA")


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """An empty data folder and empty caches."""
    folder = tmp_path / "data"
    folder.mkdir()
    monkeypatch.setenv("LSTM_LAB_DATA", str(folder))
    monkeypatch.setenv("LSTM_LAB_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def real_data(monkeypatch):
    """Call with the pattern of the files that a test needs."""

    def use(pattern):
        if not REAL_DATA or not any(Path(REAL_DATA).glob(pattern)):
            pytest.skip(f"LSTM_LAB_DATA names no folder with {pattern}")
        monkeypatch.setenv("LSTM_LAB_DATA", REAL_DATA)
        return Path(REAL_DATA)

    return use


@pytest.fixture
def file(tmp_path):
    """Call with text or bytes to get a file that holds exactly that."""

    def write(content, name="rows.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def reviews(tmp_path):
    """A tiny aclImdb folder outside the data folder. One test review has a twin in each training folder."""
    root = tmp_path / "source" / "aclImdb"
    for folder in ("train/neg", "train/pos", "test/neg", "test/pos", "train/unsup"):
        (root / folder).mkdir(parents=True)
        for number in range(20):
            text = f"Review {number} of {folder}:<br />très\x85\r\nlong \n"
            (root / folder / f"{number}_5.txt").write_bytes(text.encode())
    (root / "test/pos/20_9.txt").write_text("Seen it twice.")
    (root / "train/pos/20_9.txt").write_text("seen it<br />TWICE")
    (root / "train/unsup/20_0.txt").write_text("Seen it twice")
    (root / "train/urls_pos.txt").write_text("no review")
    return root


@pytest.fixture
def archive(reviews):
    path = reviews.parent / "aclImdb_v1.tar.gz"
    with tarfile.open(path, "w:gz") as packed:
        packed.add(reviews, "aclImdb")
    return path


@pytest.fixture
def write_tweets(data_folder):
    def write(file, rows):
        header = ["id", "keyword", "location", "text", "target"][: 3 + len(rows[0])]
        (data_folder / "disaster-tweets").mkdir(exist_ok=True)
        with (data_folder / "disaster-tweets" / file).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([header, *([3 * n, "", "", *row] for n, row in enumerate(rows))])

    return write


@pytest.fixture(params=["refusing", "silent"])
def dead_server(request, monkeypatch):
    """The address of a loopback port that refuses connections, or accepts them and never answers."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("lstm_lab.data.named.downloads.CONNECT_SECONDS", 0.2)
    monkeypatch.setattr("lstm_lab.data.named.downloads.STALL_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if request.param == "silent":
            port.listen()
        yield f"http://127.0.0.1:{port.getsockname()[1]}/file"
