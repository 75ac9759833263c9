import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from toy_models import Guesser, fits, results, small_network, wait_until

from lstm_lab import tfidf_baseline
from lstm_lab.data import Corpus
from lstm_lab.errors import LabError
from lstm_lab.experiments import cluster, compare, grid, list_runs, trial

NOISE = [0.1, 0.2, 0.3, 2]


def test_local_processes_divide_the_cores_and_give_the_same_table(corpus, log, monkeypatch):
    monkeypatch.setenv("LSTM_LAB_THREADS", "6")
    runs = grid(corpus, Guesser(log=log), noise=NOISE, seeds=2, n_jobs=2)
    assert {(fit["threads"], fit["forked"]) for fit in fits(log)} == {("3", False)}
    alone = grid(corpus, Guesser(), noise=NOISE, seeds=2, store=False)
    pd.testing.assert_frame_equal(results(runs), results(alone))
    assert len(list_runs()) == 6

    compare(corpus, {"pipeline": tfidf_baseline()}, seeds=2, n_jobs=2).raise_failures()

    class Crashing(Guesser):
        def fit(self, texts, labels):
            os._exit(1)

    with pytest.raises(LabError, match="worker process died"):
        compare(corpus, {"a": Crashing()}, seeds=2, n_jobs=2)


@pytest.mark.skipif(os.name == "nt", reason="a process there keeps its dead parent's id")
def test_workers_end_with_a_killed_parent_and_their_runs_continue(corpus, log, python):
    script = f"""
from toy_models import *
from lstm_lab.experiments import compare
compare(made_up_corpus(), {{"a": Guesser(log={str(log)!r})}}, seeds=2, n_jobs=2)
"""
    (log / "hold").touch()
    parent = python("-c", script)
    wait_until(lambda: len(fits(log)) == 2)
    parent.kill()
    parent.communicate(timeout=30)  # returns once the workers have let go of its output too
    (log / "hold").unlink()
    compare(corpus, {"a": Guesser(log=str(log))}, seeds=2).raise_failures()
    assert sum(fit["resumed"] for fit in fits(log)) == 2


@pytest.fixture
def scheduler(python, tmp_path):
    note = tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    process = python("-m", "dask", "scheduler", "--port", 0, "--scheduler-file", note, *loopback)
    wait_until(lambda: note.exists() and note.read_text().endswith("}"))
    process.address = json.loads(note.read_text())["address"]

    def add_worker(name):
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path / name]
        return python("-m", "dask", "worker", process.address, *options, *loopback)

    process.add_worker = add_worker
    return process


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(
    corpus, log, scheduler, tmp_path, monkeypatch
):
    options = {"noise": NOISE, "seeds": 2, "scheduler": scheduler.address}
    with monkeypatch.context() as patch, pytest.raises(LabError, match="no workers"):
        patch.setattr(cluster, "WORKER_SECONDS", 0)
        grid(corpus, Guesser(), **options)

    workers = [scheduler.add_worker(name) for name in ("one", "two")]
    with cluster.Client(scheduler.address) as client:
        client.wait_for_workers(2, timeout=120)
    sent, state = [], Corpus.__getstate__
    monkeypatch.setattr(Corpus, "__getstate__", lambda self: sent.append(1) or state(self))
    (log / "hold").touch()
    with ThreadPoolExecutor() as background:
        pending = background.submit(grid, corpus, Guesser(log=log), **options)
        wait_until(lambda: {fit["pid"] for fit in fits(log)} == {worker.pid for worker in workers})
        workers[0].kill()
        workers[0].wait()
        (log / "hold").unlink()
        runs = pending.result(timeout=120)
    alone = grid(corpus, Guesser(), noise=NOISE, seeds=2, store=False)
    pd.testing.assert_frame_equal(results(runs), results(alone))
    assert len(fits(log)) == len(runs) + 1
    assert len(sent) == 1
    assert len(list_runs()) == 6
    assert len(list((tmp_path / "two").rglob("checkpoint.npz"))) == 2  # of the failed runs alone

    far, near = (
        compare(corpus, {"net": small_network()}, scheduler=s, store=s is not None)
        for s in (scheduler.address, None)
    )
    np.testing.assert_array_equal(*(each.best.model.predict_proba(corpus.test.text) for each in (far, near)))

    with monkeypatch.context() as patch:
        patch.setitem(trial.code_identity(), "keras", "99")
        refused = compare(corpus, {"a": Guesser()}, scheduler=scheduler.address)
    assert "another version of keras" in refused.failures["a"]

    (log / "hold").touch()
    with ThreadPoolExecutor() as background, pytest.raises(LabError, match="Lost the Dask scheduler"):
        pending = background.submit(compare, corpus, {"a": Guesser(0.5, log)}, scheduler=scheduler.address)
        wait_until(lambda: any(fit["noise"] == 0.5 for fit in fits(log)))
        scheduler.kill()
        pending.result(timeout=60)


def test_an_unreachable_scheduler_fails_quickly(corpus):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        started = time.monotonic()
        with pytest.raises(LabError, match=f"Cannot reach a Dask scheduler at {address}"):
            compare(corpus, {"a": Guesser()}, scheduler=address)
    assert time.monotonic() - started < 15
