import errno
import json
import os
from dataclasses import replace

import pandas as pd
import pytest
from toy_models import Guesser, fits, results, wait_until

from lstm_lab.errors import LabError, StorageError
from lstm_lab.experiments import clear_runs, compare, grid, list_runs, load_run, trial
from lstm_lab.experiments.store import Store
from lstm_lab.experiments.trial import FORMAT


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_longer_grid_trains_only_the_new_cells(corpus, log, capsys):
    first = grid(corpus, Guesser(log=log), noise=[0.1, 0.2], seeds=2)
    longer = grid(corpus, Guesser(log=log), noise=[0.1, 0.3, 0.2], seeds=2)
    assert sorted(fit["noise"] for fit in fits(log)) == [0.1, 0.1, 0.2, 0.2, 0.3, 0.3]
    assert "Reusing 4 of 6 runs" in capsys.readouterr().err
    pd.testing.assert_frame_equal(longer.select(*first.names).table(), first.table())


def test_reuse_needs_the_same_settings_seed_data_and_code(corpus, monkeypatch):
    def reused(corpus=corpus, noise=0.1, seed=0, name="a"):
        return compare(corpus, {name: Guesser(noise)}, [seed])[name].reused

    assert not reused()
    assert reused(name="renamed")
    assert not reused(noise=0.11)
    assert not reused(seed=1)
    assert not reused(replace(corpus, train=corpus.train[::-1]))
    assert not reused(replace(corpus, test=corpus.test[1:]))
    monkeypatch.setitem(trial.code_identity(), "keras", "99")
    assert not reused()


def test_an_edited_corpus_gets_runs_of_its_own(corpus):
    edited = replace(corpus)
    first = compare(edited, {"a": Guesser()})
    labels = edited.train["label"].tolist()
    edited.train["label"] = labels[1:] + labels[:1]
    second = compare(edited, {"a": Guesser()})["a"]
    assert not second.reused
    assert second.folder != first["a"].folder == compare(corpus, {"a": Guesser()})["a"].folder
    assert first.corpus.train["label"].tolist() == labels


def test_a_reused_estimator_is_fitted_only_when_asked_for(corpus, log):
    compare(corpus, {"a": Guesser(log=log)})
    runs = compare(corpus, {"a": Guesser(log=log)})
    assert len(fits(log)) == 1
    assert list(runs["a"].model.predict(corpus.test.text)) == list(runs.predictions("a").prediction)


def test_force_trains_again_and_a_failure_keeps_the_earlier_run(corpus, log):
    folder = compare(corpus, {"a": Guesser(log=log)})["a"].folder
    assert not compare(corpus, {"a": Guesser(log=log)}, force=True)["a"].reused
    before = contents(folder)
    (log / "fail").touch()
    assert compare(corpus, {"a": Guesser(log=log)}, force=True).failures
    assert contents(folder) == before


def test_a_failed_run_is_tried_again_from_its_checkpoint(corpus, log, store):
    (log / "fail").touch()
    compare(corpus, {"a": Guesser(log=log)})
    (log / "fail").unlink()
    assert not compare(corpus, {"a": Guesser(log=log)}).failures
    assert sorted(fit["resumed"] for fit in fits(log)) == [False, True]
    assert not list(store.rglob("checkpoint.npz"))


def test_storing_elsewhere_or_not_at_all(corpus, tmp_path, store):
    assert compare(corpus, {"a": Guesser()}, store=False)["a"].folder is None
    assert compare(corpus, {"a": Guesser()}, store=tmp_path / "mine")["a"].folder.parent == tmp_path / "mine"
    assert not store.exists()
    assert list_runs().empty
    assert clear_runs() == 0


def test_listing_and_loading(corpus):
    runs = grid(corpus, Guesser(), noise=[0.1, 0.2])
    listing = list_runs().sort_values("name")
    assert list(listing.test_accuracy) == list(runs.frame().test_accuracy)
    run = load_run(listing.folder.iloc[1])
    assert run.record["settings"]["noise"] == 0.2
    assert run.record["fingerprint"] == corpus.fingerprint
    assert run.record["versions"]["pandas"] == pd.__version__
    assert {path.suffix for path in run.folder.iterdir()} == {".json", ".csv"}
    with pytest.raises(LabError, match="predictions only"):
        _ = run.model


@pytest.mark.parametrize("name", ["run.json", "validation.csv"])
@pytest.mark.parametrize("damage", ["cut at a line", "emptied", "deleted", "one digit"])
def test_a_damaged_run_is_trained_again(corpus, capsys, name, damage):
    first = compare(corpus, {"a": Guesser()})
    path = first["a"].folder / name
    whole = path.read_bytes()
    path.unlink()
    if damage == "one digit":
        path.write_bytes(whole.replace(b"0,0", b"0,1", 1).replace(b'"seed": 0', b'"seed": 1'))
    elif damage != "deleted":
        path.write_bytes(b"".join(whole.splitlines(keepends=True)[: 0 if damage == "emptied" else 9]))
    with pytest.raises(StorageError, match="damaged"):
        load_run(path.parent)
    assert list_runs().empty
    again = compare(corpus, {"a": Guesser()})
    assert "training it again" in capsys.readouterr().err
    pd.testing.assert_frame_equal(results(again), results(first))
    assert len(list_runs()) == 1


def test_a_newer_format_is_refused_and_left_alone(corpus):
    folder = compare(corpus, {"a": Guesser()})["a"].folder
    (folder / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(StorageError, match="Upgrade"):
        load_run(folder)
    assert clear_runs() == 0
    assert (folder / "test.csv").exists()


@pytest.mark.parametrize("room", range(4))
def test_a_full_disk_is_an_error_and_keeps_the_earlier_run(corpus, monkeypatch, room):
    folder = compare(corpus, {"a": Guesser()})["a"].folder
    before, files = contents(folder), iter(range(99))

    def fsync(descriptor):
        if next(files) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StorageError, match="No space left"):
        compare(corpus, {"a": Guesser()}, force=True)
    assert contents(folder) == before
    assert compare(corpus, {"a": Guesser()})["a"].reused


def test_an_unwritable_folder_fails_before_training(corpus, tmp_path, log):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(StorageError, match="store=False"):
        compare(corpus, {"a": Guesser(log=log)}, store=tmp_path / "taken")
    assert not fits(log)
    assert (tmp_path / "taken").read_text() == "mine"


def test_clearing_removes_only_what_was_written_here(corpus, store):
    plain, annotated, busy = (run.folder for run in grid(corpus, Guesser(), noise=[0.1, 0.2, 0.3]))
    mine = [
        store / "notes.txt",
        annotated / "notes.txt",
        annotated / "test.csv",
        store / ("a" * 24) / "run.json",
    ]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert clear_runs(keys=[plain.name]) == 1
    assert not plain.exists()
    with Store(store).locked(busy.name):
        assert clear_runs() == 1
    assert [path.read_text() for path in mine] == ["mine"] * 4
    assert {path.name for path in annotated.iterdir()} == {"notes.txt", "test.csv"}
    assert list(list_runs().index) == [busy.name]
    with pytest.raises(StorageError, match="has no run"):
        clear_runs(keys=[".."])


def test_two_processes_share_a_folder_and_train_each_run_once(corpus, log, python):
    script = f"""
from toy_models import *
from lstm_lab.experiments import grid
grid(made_up_corpus(), Guesser(log={str(log)!r}), noise=[0.1, 0.2, 0.3]).raise_failures()
"""
    (log / "hold").touch()
    processes = [python("-c", script)]
    wait_until(lambda: fits(log))
    processes.append(python("-c", script))
    assert "Waiting for another process" in processes[1].stdout.readline()
    (log / "hold").unlink()
    assert [process.wait() for process in processes] == [0, 0]
    assert all(run.reused for run in grid(corpus, Guesser(log=log), noise=[0.1, 0.2, 0.3]))
    assert len(fits(log)) == 3
