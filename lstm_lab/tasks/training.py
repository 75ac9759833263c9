"""Train a network beside the baseline, score both, and keep one with its report."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_lab.data import Corpus, load, text_keys
from lstm_lab.data.files.columns import Column, Columns
from lstm_lab.data.files.packed import Sheet
from lstm_lab.data.files.sources import Source
from lstm_lab.data.files.values import counted
from lstm_lab.data.own_corpus import Held
from lstm_lab.errors import DataError, NothingToLearn, SettingError, StorageError
from lstm_lab.estimators.baseline import BaselineClassifier
from lstm_lab.estimators.linear_probe import EncoderBaseline
from lstm_lab.estimators.predictor import Folder
from lstm_lab.evaluation import handover
from lstm_lab.experiments import Runs, compare
from lstm_lab.model.folder import check_target
from lstm_lab.reporting.report import write_report
from lstm_lab.reporting.trained import BASELINE, BLEND, ENCODER_BASELINE, Trained
from lstm_lab.support.messages import announce
from lstm_lab.support.storage import check_not_read_only
from lstm_lab.tasks.choosing import check_setting_names, chosen_model


def train(
    data: Source | Sequence[Source] | Corpus,
    out: Folder | None = None,
    *,
    text: Columns = None,
    label: Column | None = None,
    group: Column | None = None,
    encoding: str | None = None,
    sheet: Sheet = None,
    validation: Held = None,
    test: Held = None,
    unlabelled: Source | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    target_accuracy: float | None = None,
    model: str = "lstm",
    preset: str | None = None,
    report: Folder | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Trained:
    """Train a network and the baseline on the same rows, and save the network in `out`.

    `data` and the options up to `seed` are `load`'s; a Corpus is taken as it is. `model="baseline"` trains
    and saves the baseline alone. The report goes to `report`, by default `<out>-report.html`. `settings` are
    TextClassifier's, and change its defaults or its `preset`. With `test=0` nothing is held out for a test.
    With a `target_accuracy`, the model marks the answers that a person must check for the rest to reach it.

    >>> trained = train("tickets.csv", "model", units=128)
    >>> trained.model.explain("My parcel never came.")
    """
    check_setting_names(model, settings)
    if model == "baseline" and (preset is not None or unlabelled is not None):
        raise SettingError(
            "The baseline takes no preset and no unlabelled texts. Leave out --model baseline."
        )
    if target_accuracy is not None:
        handover.check_target(target_accuracy)
    folder, page = _targets(out, report, overwrite)
    reading: dict[str, Any] = {"text": text, "label": label, "group": group, "encoding": encoding}
    reading |= {"sheet": sheet, "validation": validation, "test": test, "unlabelled": unlabelled}
    reading |= {"multi_label": multi_label}
    untested = isinstance(data, Corpus) or (isinstance(test, int | float) and test == 0)
    if not isinstance(data, Corpus):
        data = load(data, seed=seed, **reading)
    elif given := [name for name, value in reading.items() if value is not None]:
        raise SettingError(f"A corpus is already read and split. Pass {given[0]} to load instead.")
    if empty := [
        split for split, rows in data.splits.items() if rows.empty and not (split == "test" and untested)
    ]:
        texts = pd.concat(rows["text"] for rows in data.splits.values())
        if 2 * (distinct := len(set(text_keys(texts)))) <= len(texts):
            raise DataError(
                f"The {len(texts):,} rows of {data.name} hold only {counted(distinct, 'different text')}, "
                f"and equal texts share a split, so none is left for {empty[0]}. "
                "Check the text column (--text)."
            )
        raise DataError(
            f"{data.name} leaves no {empty[0]} rows to score a model on. Add rows, or pass --{empty[0]} "
            "with a file or a larger share."
        )
    models = _models(data, model, preset, seed, settings)

    runs = _compared(data, models)
    for run in runs:
        if run.name != ENCODER_BASELINE:
            run.model.source_["columns"] = data.reading.columns if data.reading else None
        run.name = BLEND if run.blend else run.name
    if target_accuracy is not None:
        own, scores = next(iter(runs)).model, runs.scores(runs.names[0], "validation")
        known = own.knows(scores.texts.tolist())
        rule = handover.find_handover(scores.confidence[known], scores.correct[known], target_accuracy)
        own.model_.record["handover"] = rule._asdict()
    trained = Trained(runs, folder, page)
    if folder:  # first, so that nothing after this can lose the training
        trained.model.save(folder, overwrite=overwrite)
    if page:
        write_report(trained, page)
    return trained


def _compared(corpus: Corpus, models: dict[str, Any]) -> Runs:
    """The baseline goes first, since it is quick."""
    finished: list[Runs] = []
    for name, model in reversed(models.items()):
        called = {BASELINE: "baseline", ENCODER_BASELINE: "encoder's linear model"}.get(name, name)
        announce(f"Training the {called} on {len(corpus.train):,} rows.")
        try:
            finished.insert(0, compare(corpus, {name: model}, brief=True))
        except NothingToLearn:
            if name != BASELINE or len(models) == 1:
                raise
            announce("The baseline finds no words in these texts, and is left out.")
    return sum(finished[1:], finished[0])


def _models(
    corpus: Corpus, kind: str, preset: str | None, seed: int, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Unfitted and checked, with the one to save first."""
    models: dict[str, Any] = {}
    if kind == "lstm":
        network = chosen_model(kind, preset, seed, settings)
        network.check_settings(2 if corpus.several_labels else corpus.train["label"].nunique())
        models["Network" if network.build else network.cell.upper()] = network
        if network.encoder:
            models[ENCODER_BASELINE] = EncoderBaseline(network.encoder)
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
        check_not_read_only(page)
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
