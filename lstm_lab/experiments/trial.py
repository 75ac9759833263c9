"""One estimator with one seed on one fold: training it, and putting the outcome into a run's files."""

import hashlib
import inspect
import json
import platform
import tempfile
import time
import traceback
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from lstm_lab import runtime
from lstm_lab.classifier import TextClassifier
from lstm_lab.data import Corpus
from lstm_lab.errors import DataError, StorageError
from lstm_lab.experiments.identity import code_identity, describe, digest
from lstm_lab.messages import announce
from lstm_lab.text.strings import digest as text_digest

FORMAT = 1
RECORD = "run.json"
HISTORY = "history.csv"
MODEL = "model/"


@dataclass(frozen=True, eq=False)
class Trial:
    """`estimator` is unfitted and already seeded. Trials with equal keys have equal outcomes."""

    name: str
    estimator: Any
    seed: int
    fold: int
    key: str
    title: str
    cell: dict[str, Any]


@dataclass
class Outcome:
    """A finished trial's files by name, or why it failed. `model` stays in the process that fitted it."""

    files: dict[str, bytes] = field(default_factory=dict)
    model: Any = None
    error: str | None = None
    details: str | None = None
    reused: bool = False

    @classmethod
    def failure(cls, error: BaseException) -> "Outcome":
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return cls(error=cause, details="".join(traceback.format_exception(error)))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "model": None}


def trial_key(title: str, estimator: Any, seed: int, corpus: Corpus) -> str:
    try:
        settings = describe(estimator)
    except Exception as error:  # whatever a user's object raises on being inspected
        announce(f"{title} cannot be reused or resumed: its settings cannot all be compared ({error}).")
        settings = uuid.uuid4().hex
    unlabelled = text_digest(corpus.unlabelled) if reads_unlabelled(estimator) else None
    return digest([FORMAT, settings, seed, corpus.fingerprint, unlabelled, code_identity()])


def reads_unlabelled(estimator: Any) -> bool:
    return isinstance(estimator, TextClassifier) and estimator.reads_unlabelled()


def fit(trial: Trial, corpus: Corpus, checkpoint_dir: Path | None = None) -> Any:
    model = clone(trial.estimator)
    offered: dict[str, Any] = {
        "validation_data": (corpus.validation["text"].tolist(), corpus.validation["label"].to_numpy()),
        "checkpoint_dir": checkpoint_dir,
        "title": trial.title,
    }
    if reads_unlabelled(model):
        offered["unlabelled"] = corpus.unlabelled
    taken = {name: value for name, value in offered.items() if has_fit_parameter(model, name)}
    # BLAS sums in another order on more threads, and a worker's result must equal this process's.
    with threadpool_limits(None if isinstance(model, TextClassifier) else 1, "blas"):
        model.fit(corpus.train["text"].tolist(), corpus.train["label"].to_numpy(), **taken)
    return model


def execute(trial: Trial, corpus: Corpus, work: Path | None) -> Outcome:
    """Train and score. What the estimator raises fails this trial alone; a disk error stops them all."""
    try:
        started = time.perf_counter()
        model = fit(trial, corpus, work)
        seconds = time.perf_counter() - started
        tables = {f"{split}.csv": _predict(model, rows, corpus) for split, rows in corpus.splits.items()}
        if isinstance(model, TextClassifier):
            tables[HISTORY] = model.history_
            seconds = max(seconds, model.history_["seconds"].sum())  # epochs before an interruption count
        files = {
            name: rows.to_csv(index=False, lineterminator="\n").encode() for name, rows in tables.items()
        }
        if type(model) is TextClassifier:  # a subclass would load without what it adds
            files |= _model_files(model, work)
        record = _record(trial, corpus, model, float(seconds))
    except StorageError:
        raise
    except Exception as error:
        return Outcome.failure(error)
    record["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    record["checksum"] = record_checksum(record)
    return Outcome({**files, RECORD: json.dumps(record, indent=1).encode()}, model)


def record_checksum(record: dict[str, Any]) -> str:
    return digest({name: value for name, value in record.items() if name != "checksum"})


def _predict(model: Any, rows: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """True and predicted classes as positions in `corpus.classes`, then a score for each class if any."""
    if rows.empty:
        return pd.DataFrame(columns=["label", "prediction"])
    texts, classes = rows["text"].tolist(), pd.Index(corpus.classes, dtype=object)
    scores, kind, unseen = None, "probability", 0.0
    if hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(texts), dtype=float)
    elif hasattr(model, "decision_function"):
        scores, kind, unseen = np.asarray(model.decision_function(texts), dtype=float), "score", -1e300
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if scores is not None and not np.isfinite(scores).all():
        raise ArithmeticError("The model's scores are not all finite numbers.")
    # Other estimators may decide by more than the highest score, as with a tuned threshold.
    if scores is not None and type(model) is TextClassifier:
        predicted = np.asarray(model.classes_)[scores.argmax(axis=1)]
    else:
        predicted = np.asarray(model.predict(texts))
    table = pd.DataFrame(
        {
            "label": classes.get_indexer(rows["label"].tolist()),
            "prediction": classes.get_indexer(predicted.tolist()),
        }
    )
    if (table["prediction"] < 0).any():
        stray = predicted[table["prediction"] < 0].tolist()[0]
        raise DataError(f"The model predicted {stray!r}, which is not a label of {corpus.name}.")
    if scores is None:
        return table
    by_class = pd.DataFrame(scores, columns=classes.get_indexer(np.asarray(model.classes_).tolist()))
    return table.join(by_class.reindex(columns=range(len(classes)), fill_value=unseen).add_prefix(f"{kind}_"))


def _model_files(model: Any, work: Path | None) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch, MODEL)
        try:
            model.save(folder)
        except StorageError as error:
            if isinstance(error.__cause__, OSError):
                raise
            announce(f"Keeping the predictions, but not the model. {error}")
            return {}
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}


def _record(trial: Trial, corpus: Corpus, model: Any, seconds: float) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "key": trial.key,
        "name": trial.name,
        "estimator": type(model).__name__,
        "settings": {name: _readable(value) for name, value in trial.estimator.get_params().items()},
        "seed": trial.seed,
        "dataset": corpus.name,
        "fingerprint": corpus.fingerprint,
        "classes": list(map(_readable, corpus.classes)),
        "seconds": seconds,
        "best_epoch": int(model.best_epoch_) if isinstance(model, TextClassifier) else None,
        "engine": model.engine_ if isinstance(model, TextClassifier) else None,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": code_identity(),
        "hardware": {
            "system": platform.platform(),
            "processor": _processor(),
            "threads": runtime.threads(),
        },
    }


def _processor() -> str:
    from llvmlite.binding import get_host_cpu_name  # the name that the engine's kernels are compiled for

    return f"{platform.machine()} {get_host_cpu_name()}"


def _readable(value: Any) -> Any:
    """A setting as JSON, for people to read. Reuse goes by the key, never by this."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_readable(item) for item in value] if len(value) <= 100 else f"{len(value):,} items"
    with suppress(OSError):  # no source, as at the plain Python prompt
        if inspect.isfunction(value):
            return inspect.getsource(value)
    return repr(value)[:1000]
