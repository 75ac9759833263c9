"""Training several models under equal conditions."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from numbers import Integral
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from sklearn.base import clone

from lstm_lab import runtime
from lstm_lab.data import Corpus
from lstm_lab.errors import DataError, SettingError, StorageError
from lstm_lab.experiments.contestants import as_contestant
from lstm_lab.experiments.run import Run, holds_model, stored_model
from lstm_lab.experiments.runs import Runs
from lstm_lab.experiments.store import Store, read_files
from lstm_lab.experiments.trial import Outcome, Trial, fit, scored_rows, trial_key
from lstm_lab.experiments.workers import Outcomes, in_processes, obtain
from lstm_lab.support import checks
from lstm_lab.support.messages import announce
from lstm_lab.support.progress import end_bar, live_bar

Seeds = int | Iterable[int] | None
Folder = str | os.PathLike[str] | bool | None


def compare(
    corpus: Corpus,
    models: Mapping[str, Any],
    seeds: Seeds = None,
    folds: int | None = None,
    *,
    n_jobs: int | None = 1,
    scheduler: str | None = None,
    store: Folder = None,
    force: bool = False,
    brief: bool = False,
) -> Runs:
    """Train each of `models`, any scikit-learn classifiers of raw texts, and score it on every split.

    seeds: a count (3 means 0, 1, 2) or a list. By default each model runs once, with its own random_state.
    folds: cross-validate over that many folds instead of using the corpus's own splits.
    n_jobs: train in that many local processes, which divide the cores; -1 means one for each core.
    scheduler: train on the Dask cluster at this address instead.
    store: the folder of runs, by default `outputs/runs`; False stores nothing. Finished runs in it
        are reused and interrupted ones continued. `force=True` trains the finished ones again.
    brief: for large data. Score only a sample of the training rows, keep probabilities only for the
        test rows, store nothing, and stop at the first error.

    >>> runs = compare(corpus, {"LSTM": TextClassifier(), "TF-IDF": tfidf_baseline()}, seeds=3)
    >>> runs.table()
    >>> runs.verdict()
    """
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise SettingError('Give the models by name, as in compare(corpus, {"LSTM": model}).')
    return _experiment(
        corpus, models, {}, seeds, folds, n_jobs, scheduler, False if brief else store, force, brief
    )


def grid(
    corpus: Corpus,
    model: Any,
    /,
    *,
    seeds: Seeds = None,
    folds: int | None = None,
    n_jobs: int | None = 1,
    scheduler: str | None = None,
    store: Folder = None,
    force: bool = False,
    **lists: Iterable[Any],
) -> Runs:
    """`compare` every combination of the listed settings of `model`.

    >>> runs = grid(corpus, model, optimizer=["adam", "rmsprop"], learning_rate=[1e-3, 1e-4])
    >>> runs.best.cell
    """
    settings = _settings("The grid's model", model)
    if not lists:
        raise SettingError("A grid needs values to try, as in grid(corpus, model, units=[32, 64]).")
    if seeds is not None and any(map(_is_seed, lists)):
        raise SettingError("Give either seeds or a list of random_state values, not both.")
    checks.known_names(lists, settings, "the grid's model")
    choices = [_choices(setting, values, settings) for setting, values in lists.items()]
    combinations = [dict(zip(lists, values, strict=True)) for values in product(*choices)]
    cells = {
        ", ".join(f"{key}={_shown(value)}" for key, value in cell.items()): cell for cell in combinations
    }
    if len(cells) < len(combinations):
        raise SettingError("Two of the grid's values read alike. Drop the repeat, or name them with compare.")
    models = {name: clone(model).set_params(**clone(cell, safe=False)) for name, cell in cells.items()}
    return _experiment(corpus, models, cells, seeds, folds, n_jobs, scheduler, store, force)


def _experiment(
    corpus: Corpus,
    models: Mapping[str, Any],
    cells: dict[str, dict[str, Any]],
    seeds: Seeds,
    folds: int | None,
    n_jobs: int | None,
    scheduler: str | None,
    folder: Folder,
    force: bool,
    brief: bool = False,
) -> Runs:
    if not isinstance(corpus, Corpus):
        raise DataError(f"The first argument is a corpus, as from load(), not a {type(corpus).__name__}.")
    if corpus.validation.empty:
        raise DataError(f"{corpus.name} has no validation rows, and only those may choose between models.")
    corpus = corpus.snapshot()
    corpora = [corpus] if folds in (None, 1) else corpus.folds(folds)
    store = None if folder is False else Store.at(None if folder is True else folder)
    processes = _processes(n_jobs, scheduler)
    trials = _plan(models, cells, _seed_list(seeds), corpora, brief)
    runs: dict[Trial, Run] = {}

    def collect(key: str, outcome: Outcome) -> None:
        for trial in (trial for trial in trials if trial.key == key):
            runs[trial] = _run(trial, corpora[trial.fold], outcome, store)
            if brief and outcome.exception is not None:
                raise outcome.exception
            if outcome.error is not None:
                announce(f"{trial.title} failed: {outcome.error}")

    distinct = {trial.key: trial for trial in reversed(trials)}
    if store is not None and not force:
        for key, trial in distinct.items():
            if files := store.find(key):
                collect(key, Outcome.from_files(files, reused=True))
            elif (store.root / key).exists():
                announce(f"The stored run of {trial.title} is incomplete or damaged; training it again.")
        if runs:
            names = shorten("; ".join(dict.fromkeys(trial.name for trial in runs)), 100, placeholder=" …")
            announce(f"Reusing {len(runs)} of {len(trials)} runs, unchanged since they were stored: {names}")
    waiting = [trial for trial in trials if trial not in runs and distinct[trial.key] is trial]
    try:
        for key, outcome in _train(waiting, corpora, store, force, processes, scheduler):
            if outcome.reused:
                announce(f"Reusing {distinct[key].title}, which another process has just finished.")
            collect(key, outcome)
    except KeyboardInterrupt as interrupt:
        if store is not None and not force:
            interrupt.add_note("Run it again, and training continues after its last finished epoch.")
        raise
    rows = [scored_rows(fold, brief) for fold in corpora]
    return Runs(corpus, corpora, [runs[trial] for trial in trials], rows)


def _plan(
    models: Mapping[str, Any],
    cells: dict[str, dict[str, Any]],
    seeds: list[int] | None,
    folds: list[Corpus],
    brief: bool,
) -> list[Trial]:
    trials, fingerprints = [], [fold.fingerprint for fold in folds]
    for name, model in models.items():
        states = {key: value for key, value in _settings(f'"{name}"', model).items() if _is_seed(key)}
        own = {key: int(value) if isinstance(value, Integral) else 0 for key, value in states.items()}
        for seed, (fold, corpus) in product(seeds or [next(iter(own.values()), 0)], enumerate(folds)):
            estimator = clone(model).set_params(**(dict.fromkeys(states, seed) if seeds else own))
            title = name + (f", seed {seed}" if seeds and seeds[1:] else "")
            title += f", fold {fold + 1}" if folds[1:] else ""
            key = trial_key(title, estimator, seed, corpus, fingerprints[fold])
            trials.append(
                Trial(name, estimator, seed, fold, key, title, cells.get(name, {}), fingerprints[fold], brief)
            )
    return trials


def _train(
    trials: list[Trial],
    folds: list[Corpus],
    store: Store | None,
    force: bool,
    processes: int,
    scheduler: str | None,
) -> Outcomes:
    if scheduler and trials:
        if any(as_contestant(trial.estimator).reads_unlabelled() for trial in trials):
            # Other machines cannot read our files.
            folds = [replace(fold, read_unlabelled=partial(list, fold.unlabelled)) for fold in folds]
        from lstm_lab.experiments.cluster import on_cluster

        outcomes = on_cluster(trials, folds, store, scheduler)
    elif min(processes, len(trials)) > 1:
        outcomes = in_processes(trials, folds, store, force, min(processes, len(trials)))
    else:
        yield from (obtain(trial, folds[trial.fold], store, force, here=True) for trial in trials)
        return
    with closing(outcomes), live_bar("Runs", len(trials)) as bar:
        for outcome in outcomes:
            bar.update()
            yield outcome
        end_bar(bar, f"Workers finished {len(trials)} of {len(trials)} runs.")


def _run(trial: Trial, corpus: Corpus, outcome: Outcome, store: Store | None) -> Run:
    known: dict[str, Any] = {
        "name": trial.name,
        "dataset": corpus.name,
        "fold": trial.fold,
        "cell": trial.cell,
    }
    if outcome.error is not None:
        return Run(**known, seed=trial.seed, error=outcome.error, traceback=outcome.details)
    folder = store.root / trial.key if store else None
    run = Run.of(outcome, **known, folder=folder)
    if outcome.model is not None:
        run.model = outcome.model
    else:
        run.get_model = partial(_model, trial, corpus, outcome.files if folder is None else folder)
    return run


def _model(trial: Trial, corpus: Corpus, source: dict[str, bytes] | Path) -> Any:
    try:
        files = read_files(source) if isinstance(source, Path) else source
        if holds_model(files):
            return stored_model(files)
        reason = "Its run holds predictions only."
    except StorageError as error:
        reason = str(error)
    announce(f"Fitting {trial.title} again. {reason}")
    return fit(trial, corpus)


def _settings(subject: str, model: Any) -> dict[str, Any]:
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise SettingError(f"{subject} must be a scikit-learn classifier, such as TextClassifier().")
    return model.get_params()


def _is_seed(setting: str) -> bool:
    return setting.split("__")[-1] == "random_state"


def _seed_list(seeds: Any) -> list[int] | None:
    if seeds is None:
        return None
    listed = list(range(seeds) if isinstance(seeds, Integral) else seeds if np.iterable(seeds) else [])
    valid = all(isinstance(seed, Integral) and 0 <= int(seed) < 2**32 for seed in listed)
    if not listed or not valid or len(set(listed)) < len(listed):
        raise SettingError(f"seeds is a count from 1, or a list of different numbers from 0; not {seeds!r}.")
    return [int(seed) for seed in listed]


def _processes(n_jobs: Any, scheduler: str | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SettingError(f"n_jobs is a number of processes, or -1 for one on each core; not {n_jobs!r}.")
    if scheduler and n_jobs not in (None, 1):
        raise SettingError("Give either n_jobs or scheduler, not both: a cluster has its own workers.")
    if scheduler and find_spec("distributed") is None:
        raise SettingError('scheduler= needs Dask. Install it with: pip install "dask[distributed]"')
    count = int(n_jobs or 1)
    return count if count > 0 else max(runtime.threads() + 1 + count, 1)


def _choices(setting: str, values: Any, settings: dict[str, Any]) -> list[Any]:
    # units=(64, 32) is one stack of two layers, which must not turn into two models unnoticed.
    one_value = isinstance(values, tuple) and isinstance(settings[setting], tuple)
    if one_value or isinstance(values, str | Mapping) or not np.iterable(values):
        raise SettingError(f"A grid takes a list of values for each setting: {setting}=[{values!r}].")
    choices = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not choices:
        raise SettingError(f"The grid's list for {setting} is empty.")
    return choices


def _shown(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
