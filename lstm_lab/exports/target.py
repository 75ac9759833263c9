"""Where an export may go, and which format writes it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from lstm_lab.errors import SettingError, StorageError
from lstm_lab.model.kinds import Model, OwnModel
from lstm_lab.support.storage import atomic_folder, is_litter

_PARTS = {  # the first of each marks a folder as that kind of export
    "savedmodel": ("saved_model.pb", "fingerprint.pb", "variables", "assets"),
    "onnx": ("model.onnx", "tokenizer.json", "config.json", "README.md"),
}


def write_export(
    model: Model, keras_network: Callable[[], Any], folder: Path, kind: str, overwrite: bool
) -> None:
    """`keras_network` is called only for a network from `build=`."""
    if kind not in _PARTS:
        raise SettingError(f"format is {' or '.join(map(repr, _PARTS))}, not {kind!r}.")
    _check_target(folder, overwrite)
    if kind == "savedmodel" and getattr(model, "encoder", None):
        raise SettingError(
            'An encoder is an ONNX graph: export this model with --format onnx (format="onnx").'
        )
    if kind == "savedmodel":
        from lstm_lab.exports.savedmodel import write_savedmodel

        write = partial(write_savedmodel, model, keras_network() if isinstance(model, OwnModel) else None)
    elif isinstance(model, OwnModel):
        raise SettingError(
            f"{model.why_keras} So ONNX cannot hold it: leave out the format for a SavedModel."
        )
    else:
        from lstm_lab.exports.onnx_folder import write_onnx

        write = partial(write_onnx, model)
    with atomic_folder(folder) as scratch:
        write(scratch)


def _check_target(folder: Path, overwrite: bool) -> None:
    held = {path.name for path in folder.iterdir() if not is_litter(path.name)} if folder.is_dir() else None
    if not folder.exists() or held == set():
        return
    if not held or not any(parts[0] in held and held <= set(parts) for parts in _PARTS.values()):
        others = sorted((held or set()).difference(*_PARTS.values()))
        found = f", such as {others[0]!r}" if others else ""
        raise StorageError(
            f"{folder} holds something other than an export{found}. Choose a new or empty folder."
        )
    if not overwrite:
        raise StorageError(
            f"{folder} already holds an export. Choose another folder, or pass --overwrite (overwrite=True)."
        )
