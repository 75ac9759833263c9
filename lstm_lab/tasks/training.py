"""Train a network beside the baseline, score both, and keep one with its report."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lstm_lab import checks
from lstm_lab.baseline import BaselineClassifier
from lstm_lab.classifier import TextClassifier
from lstm_lab.data import Corpus, load
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.sources import Source
from lstm_lab.data.files.splitting import Held
from lstm_lab.errors import DataError, SettingError, StorageError
from lstm_lab.estimator import Folder
from lstm_lab.evaluation.scores import Scores
from lstm_lab.experiments.trial import reads_unlabelled
from lstm_lab.messages import announce
from lstm_lab.models.folder import check_target
from lstm_lab.reporting.report import write_report
from lstm_lab.reporting.trained import BASELINE, Trained
from lstm_lab.tasks.source import describe_source

_KINDS: dict[str, Any] = {"lstm": TextClassifier, "baseline": BaselineClassifier}
_TRAINING_ROWS_SCORED = 5000


def train(
    data: Source | Corpus,
    out: Folder | None = None,
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    validation: Held = None,
    test: Held = None,
    unlabelled: Source | None = None,
    seed: int = 0,
    model: str = "lstm",
    preset: str | None = None,
    report: Folder | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Trained:
    """Train a network and the baseline on the same rows, and save the network in `out`.

    `data` and the options up to `seed` are `load`'s; a Corpus is taken as it is. `model="baseline"` trains
    and saves the baseline alone. The report goes to `report`, by default `<out>-report.html`. `settings` are
    TextClassifier's, and change its defaults or its `preset`.

    >>> trained = train("tickets.csv", "model", units=128)
    >>> trained.model.explain("My parcel never came.")
    """
    check_setting_names(model, settings)
    if model == "baseline" and (preset is not None or unlabelled is not None):
        raise SettingError(
            "The baseline takes no preset and no unlabelled texts. Leave out --model baseline."
        )
    folder, page = _targets(out, report, overwrite)
    reading: dict[str, Any] = {"text": text, "label": label, "group": group, "encoding": encoding}
    reading |= {"validation": validation, "test": test, "unlabelled": unlabelled}
    if not isinstance(data, Corpus):
        data = load(data, seed=seed, **reading)
    elif given := [name for name, value in reading.items() if value is not None]:
        raise SettingError(f"A corpus is already read and split. Pass {given[0]} to load instead.")
    if empty := [split for split, rows in data.splits.items() if rows.empty]:
        raise DataError(
            f"{data.name} leaves no {empty[0]} rows to score a model on. Add rows, or pass --{empty[0]} "
            "with a file or a larger share."
        )
    models = _models(data, model, preset, seed, settings)

    source, seconds = describe_source(data), {}
    for name, each in reversed(models.items()):
        announce(f"Training the {'baseline' if name == BASELINE else name} on {len(data.train):,} rows.")
        started = time.perf_counter()
        held = data.validation["text"], data.validation["label"]
        more = {"unlabelled": data.unlabelled} if reads_unlabelled(each) else {}
        each.fit(data.train["text"], data.train["label"], held, **more)
        each.source_, seconds[name] = source, time.perf_counter() - started
    if folder:  # first, so that nothing after this can lose the training
        next(iter(models.values())).save(folder, overwrite=overwrite)
    sample = data.train.sample(min(len(data.train), _TRAINING_ROWS_SCORED), random_state=0)
    on_train, on_validation, on_test = (
        {name: Scores.of(each, rows) for name, each in models.items()}
        for rows in (sample, data.validation, data.test)
    )
    trained = Trained(data, models, seconds, on_train, on_validation, on_test, folder, page)
    if page:
        write_report(trained, page)
    return trained


def check_setting_names(model: str, settings: Mapping[str, Any]) -> None:
    if model not in _KINDS:
        raise SettingError(f"model is 'lstm' or 'baseline', not {model!r}.")
    if "validation_fraction" in settings:
        raise SettingError("Pass the share of validation rows as --validation (validation=).")
    known = _KINDS[model]().get_params().keys() - {"validation_fraction"}
    checks.known_names(settings, sorted(known), f"the {model} model")


def _models(
    corpus: Corpus, kind: str, preset: str | None, seed: int, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Unfitted and checked, with the one to save first."""
    models: dict[str, Any] = {}
    if kind == "lstm":
        network = TextClassifier() if preset is None else TextClassifier.preset(preset)
        network.set_params(**{"random_state": seed, **settings}).check_settings(
            corpus.train["label"].nunique()
        )
        models["Network" if network.build else network.cell.upper()] = network
        settings = {"class_weight": network.class_weight, "calibrate": network.calibrate}
    models[BASELINE] = BaselineClassifier(random_state=seed).set_params(**settings)
    models[BASELINE].check_settings()
    return models


def _targets(out: Folder | None, report: Folder | None, overwrite: bool) -> tuple[Path | None, Path | None]:
    """The model's folder and the report's path, once it is certain that both may be written."""
    folder, page = (None if path is None else Path(path).expanduser() for path in (out, report))
    if folder:
        _check_writable(folder)
        check_target(folder, overwrite)
        named = folder.resolve() if folder.name in ("", "..") else folder
        page = page or named.parent / f"{named.name}-report.html"
    if page:
        _check_writable(page.parent)
        if page.suffix.lower() != ".html" or page.is_dir() or page == folder:
            raise SettingError(f"The report is a file that ends in .html, which {page} is not.")
        if page.exists() and not overwrite:
            raise StorageError(
                f"{page} already exists. Name another with --report, or pass --overwrite (overwrite=True)."
            )
    return folder, page


def _check_writable(folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}. Choose another place.") from error
