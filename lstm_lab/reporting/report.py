"""The report of a training run: one HTML file that needs no other file, no network and no script."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from lstm_lab import __version__
from lstm_lab.evaluation.scores import FEW_CLASSES, printable
from lstm_lab.reporting import plot
from lstm_lab.reporting.plot.lettering import as_svg_address
from lstm_lab.reporting.trained import BASELINE, Trained
from lstm_lab.support.label_sets import flat
from lstm_lab.support.storage import atomic_file


def write_report(trained: Trained, path: Path) -> None:
    model, corpus = trained.model, trained.corpus
    errors = trained.scores.errors()
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        trained=trained,
        compared=len(trained.models) > 1,
        many_classes=len(trained.scores.classes) > FEW_CLASSES,
        calibrated=np.any(model.temperature_ != 1),
        numbered=bool(corpus.origins),
        unit=errors.index.name or "row",
        account=corpus.reading.sentences() if corpus.reading else [],
        classes=_class_rows(trained),
        errors=[(row, model.explain(row.text, _disputed(row))) for row in errors.iloc[:, :4].itertuples()],
        spelt=lambda label: ", ".join(map(str, label)) or "none" if isinstance(label, tuple) else label,
        figures=_figures(trained),
        settings={
            name: repr(value)
            for name, value in getattr(model, "fitted_settings_", model.get_params()).items()
        },
        version=__version__,
    )
    with atomic_file(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _disputed(row: Any) -> Any:
    """The wrong answer, or of several labels one that should not have been given."""
    if not isinstance(row.prediction, tuple):
        return row.prediction
    return next((label for label in row.prediction if label not in row.label), None)


def _class_rows(trained: Trained) -> pd.DataFrame:
    """Each class's rows in each split and its test scores, largest first, or of many the weakest."""
    labels = pd.Index(trained.scores.classes, dtype=object)
    table = trained.scores.per_class()
    for split, rows in trained.corpus.splits.items():
        table[split] = flat(rows["label"]).value_counts().reindex(labels, fill_value=0).to_numpy()
    if trained.scores.several:
        thresholds = pd.Series(trained.model.thresholds_, pd.Index(trained.model.classes_, dtype=object))
        table["threshold"] = thresholds.reindex(labels).to_numpy()
    table["baseline_f1"] = (
        (trained.test or trained.validation).get(BASELINE, trained.scores).per_class()["f1"].to_numpy()
    )
    table = table.sort_values("train", ascending=False, kind="stable")
    return table.sort_values("f1", kind="stable") if len(table) > FEW_CLASSES else table


def _figures(trained: Trained) -> dict[str, str]:
    runs, dataset = trained.runs, printable(trained.corpus.name, 60)
    figures = {
        "reliability": plot.reliability(
            trained.test or trained.validation, f"{dataset}, {trained.split} rows"
        )
    }
    if not trained.scores.several:
        figures["confusion"] = plot.confusion(runs, split=trained.split)
    if "confidence" not in runs[trained.name].predictions[trained.split]:  # every probability was kept
        figures |= {"roc": plot.roc(runs), "precision_recall": plot.precision_recall(runs)}
    if (run := runs[trained.name]).history is not None:
        figures["curves"] = plot.learning_curves(
            runs.holding([run.alone(run.blend.alone) if run.blend else run])
        )
    return {name: as_svg_address(figure) for name, figure in figures.items()}
