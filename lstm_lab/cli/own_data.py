"""The commands for a user's own data. Each calls the function of its name in lstm_lab.tasks."""

import json as json_format
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token

import lstm_lab as lab


def _in_pairs(hint: Any, tokens: Sequence[Token]) -> list[tuple[str, str]]:
    """Left to itself, cyclopts takes a value such as {0: 1} for a whole pair in JSON."""
    return [(name.value, value.value) for name, value in zip(tokens[::2], tokens[1::2], strict=True)]


Pairs = Annotated[list[tuple[str, str]] | None, Parameter(alias="-p", converter=_in_pairs)]
Data = Annotated[
    str,
    Parameter(allow_leading_hyphen=True, help="A file, a folder, a named data set, or - for standard input."),
]
Model = Annotated[Path, Parameter(help="The folder of a saved model.")]
Text = Annotated[
    list[str] | None, Parameter(help="The text's column: a name, or a position from 1. May be repeated.")
]
Label = Annotated[str | None, Parameter(help="The label's column: a name, or a position from 1.")]
Group = Annotated[str | None, Parameter(help="A column, such as a customer, whose rows share a split.")]
Encoding = Annotated[str | None, Parameter(help="The file's encoding, in place of the one detected.")]
Sheet = Annotated[
    str | None, Parameter(help="Which sheet of a workbook, or file of a zip: a name, or a position from 1.")
]
Held = Annotated[
    str | None,
    Parameter(help="A file of such rows, or the share of DATA to hold out for it. --test 0 holds none."),
]
MultiLabel = Annotated[
    bool | None, Parameter(negative="--no-multi-label", help="Whether a cell such as a|b is several labels.")
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.")]
Overwrite = Annotated[bool, Parameter(help="Replace what an earlier run wrote there.")]


def inspect(
    data: Data,
    /,
    *,
    text: Text = None,
    label: Label = None,
    group: Group = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    multi_label: MultiLabel = None,
    json: Json = False,
) -> None:
    """Show how labelled data is read: its columns, rows and classes."""
    _show(
        lab.inspect(
            data, text=text, label=label, group=group, encoding=encoding, sheet=sheet, multi_label=multi_label
        ),
        json,
    )


def train(
    data: Data,
    /,
    *more: Annotated[str, Parameter(help="Further files of labelled rows.")],
    out: Path,
    text: Text = None,
    label: Label = None,
    group: Group = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    validation: Held = None,
    test: Held = None,
    unlabelled: str | None = None,
    multi_label: MultiLabel = None,
    target_accuracy: float | None = None,
    model: Literal["lstm", "baseline"] = "lstm",
    preset: str | None = None,
    parameter: Pairs = None,
    seed: int = 0,
    report: Path | None = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train an LSTM, compare it with a TF-IDF baseline, and save it beside a report.

    Parameters
    ----------
    out
        The folder to save the model in.
    unlabelled
        A file or folder of more such texts, without labels, for the network to learn from.
    target_accuracy
        Such as 0.97. The model then marks the answers that a person must check for the rest to reach it.
    preset
        pretrained downloads an encoder, and is the most accurate; distilled is a small, fast student of
        that; thorough is one wider network, for tens of thousands of texts.
    model
        With baseline, train and save the baseline alone.
    parameter
        NAME VALUE: a setting of TextClassifier, such as epochs 10. May be repeated.
    seed
        Decides the split and the training.
    report
        The report's path; OUT-report.html by default.
    """
    settings = _settings(model, parameter)
    trained = lab.train(
        [data, *more],
        out,
        text=text,
        label=label,
        group=group,
        encoding=encoding,
        sheet=sheet,
        validation=_share_or_path(validation),
        test=_share_or_path(test),
        unlabelled=unlabelled,
        multi_label=multi_label,
        target_accuracy=target_accuracy,
        seed=seed,
        model=model,
        preset=preset,
        report=report,
        overwrite=overwrite,
        **settings,
    )
    print(f'Saved "{trained.name}" in {out}, and its report as {trained.report}.', file=sys.stderr)
    _show(trained, json)


def evaluate(
    model: Model,
    data: Data,
    /,
    *,
    text: Text = None,
    label: Label = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    multi_label: MultiLabel = None,
    errors: Annotated[Path | None, Parameter(help="A file for the wrong rows, surest first.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score a saved model on labelled data."""
    reading: dict[str, Any] = {"text": text, "label": label, "encoding": encoding, "sheet": sheet}
    _show(
        lab.evaluate(model, data, **reading, multi_label=multi_label, errors=errors, overwrite=overwrite),
        json,
    )


def audit(
    data: Data,
    /,
    *,
    out: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    text: Text = None,
    label: Label = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    multi_label: MultiLabel = None,
    model: Literal["lstm", "baseline"] = "lstm",
    preset: str | None = None,
    parameter: Pairs = None,
    seed: int = 0,
    overwrite: Overwrite = False,
) -> None:
    """List labelled rows, those whose label is most likely wrong first.

    Parameters
    ----------
    out
        A .csv, .tsv, .jsonl, .parquet or .xlsx file, or - for standard output.
    model
        What judges the rows. The baseline is quicker, and finds fewer.
    preset
        As for train.
    parameter
        NAME VALUE: a setting of TextClassifier. May be repeated.
    seed
        Decides the folds and the training.
    """
    options: dict[str, Any] = {
        "text": text,
        "label": label,
        "encoding": encoding,
        "sheet": sheet,
        "multi_label": multi_label,
    }
    table = lab.audit(
        data,
        out,
        seed=seed,
        model=model,
        preset=preset,
        overwrite=overwrite,
        **options | _settings(model, parameter),
    )
    doubted = (table["label"] != table["suggested_label"]).sum()
    print(
        f"Ranked {len(table):,} rows. The models would label {doubted:,} of them otherwise.", file=sys.stderr
    )


def predict(
    model: Model,
    data: Annotated[Data, Parameter(help="A file, a folder, or - for standard input.")],
    /,
    *,
    out: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    text: Text = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    top: Annotated[
        int | None, Parameter(help="Write this many of the likeliest labels, not every probability.")
    ] = None,
    overwrite: Annotated[bool, Parameter(help="Replace OUT, whatever it holds.")] = False,
) -> None:
    """Add a prediction, its confidence and each class's probability to every row.

    Parameters
    ----------
    out
        A .csv, .tsv, .jsonl, .parquet or .xlsx file, or - for standard output.
    """
    lab.predict(model, data, out, text=text, encoding=encoding, sheet=sheet, top=top, overwrite=overwrite)


def export(
    model: Model,
    /,
    *,
    out: Path,
    format: Literal["savedmodel", "onnx"] = "savedmodel",
    overwrite: Overwrite = False,
) -> None:
    """Write a model as a folder that answers raw strings without lstm_lab.

    Parameters
    ----------
    out
        A new or empty folder.
    format
        A SavedModel needs only TensorFlow, and ONNX only onnxruntime and tokenizers.
    """
    lab.export(model, out, format=format, overwrite=overwrite)
    print(f"Exported to {out}.", file=sys.stderr)


COMMANDS = (inspect, train, evaluate, audit, predict, export)


def _settings(model: str, pairs: list[tuple[str, str]] | None) -> dict[str, Any]:
    from lstm_lab.notebook import plain_parameters
    from lstm_lab.tasks.choosing import check_setting_names

    settings = plain_parameters(dict(pairs or []))
    check_setting_names(model, settings)  # here, a name such as "seed" would collide with an option
    return settings


def _show(result: Any, as_json: bool) -> None:
    print(json_format.dumps(result.as_json(), indent=1) if as_json else result)


def _share_or_path(value: str | None) -> float | str | None:
    is_share = value is not None and value.replace(".", "", 1).isdecimal() and not Path(value).exists()
    return float(str(value)) if is_share else value
