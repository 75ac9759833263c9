"""A saved model: one file of weights, and `model.json` with everything else. docs/formats.md describes it."""

import hashlib
import json
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from lstm_lab import __version__
from lstm_lab.errors import StorageError
from lstm_lab.model import encoder_copies
from lstm_lab.model.kinds import BaselineModel, Json, Model, NetworkModel, OwnModel
from lstm_lab.model.migrations import WEIGHTS_BEFORE_3, migrated
from lstm_lab.support.storage import alone_in, atomic_file, check_not_read_only, write_json

FORMAT = 3
DESCRIPTION = "model.json"
_VERSION = "lstm_lab_model_format"
_KINDS: dict[str, Any] = {kind.kind: kind for kind in (NetworkModel, OwnModel, BaselineModel)}
_WEIGHTS = {
    NetworkModel.kind: "weights.npz",
    BaselineModel.kind: "weights.npz",
    OwnModel.kind: "network.keras",
}


def check_target(folder: Path, overwrite: bool) -> Path | None:
    """Refuse a folder that a model may not be saved in. Returns the weights of the model to be replaced."""
    if not any((folder / name).exists() for name in (DESCRIPTION, *_WEIGHTS.values())):
        return None
    if not overwrite:
        raise StorageError(
            f"{folder} already holds a model. Choose another folder, or pass --overwrite (overwrite=True)."
        )
    weights = _read(folder)[1]  # refuses files that are someone else's
    for path in (folder, folder / DESCRIPTION, weights):
        check_not_read_only(path)
    return weights


def write_model(model: Model, folder: Path, overwrite: bool, with_encoder: bool = True) -> None:
    """Without a copy of its encoder, a model opens only where the original is to be had."""
    content = model.archive if isinstance(model, OwnModel) else _packed(model)
    saved = {"written_by": f"lstm_lab {__version__}", "kind": model.kind, **model.describe()}
    saved["weights_sha256"] = _sha256(content)
    weights, encoder = folder / _WEIGHTS[model.kind], getattr(model, "encoder", None)
    saved["encoder"] = encoder and encoder_copies.describe(encoder, with_encoder)
    with alone_in(folder):
        if old := check_target(folder, overwrite):
            old = old.replace(old.with_name(old.name.replace(".next", "")))
        replaced = old and _read_description(folder).get("encoder")
        if encoder and with_encoder:
            encoder_copies.write(encoder, folder)
        for name in _WEIGHTS.values():  # of a save that was killed
            _waiting(folder / name).unlink(missing_ok=True)
        with atomic_file(_waiting(weights), successor_of=old) as scratch:
            scratch.write_bytes(content)
        write_json(folder / DESCRIPTION, {_VERSION: FORMAT, **saved, "sha256": _digest(saved)})
        _waiting(weights).replace(weights)
        if old and old != weights:
            old.unlink()
        if replaced:
            encoder_copies.remove(replaced, folder, unless=saved["encoder"])


def read_model(folder: Path) -> Model:
    """Open a model of any format. No code from the folder runs."""
    saved, _, content = _read(folder)
    weights: Any = content
    if saved[_VERSION] < FORMAT:
        saved, weights = migrated(saved, content)
    elif saved["kind"] != OwnModel.kind:
        weights = dict(np.load(BytesIO(content), allow_pickle=False))
    encoder = [encoder_copies.read(saved["encoder"], folder)] if saved.get("encoder") else []
    return _KINDS[saved["kind"]].restore(saved, weights, *encoder)


def _read(folder: Path) -> tuple[Json, Path, bytes]:
    """The description, and the file of weights that it names with its content."""
    saved, before = _read_description(folder), None
    while saved != before:  # another process may be replacing the model
        weights = folder / (_WEIGHTS if saved[_VERSION] == FORMAT else WEIGHTS_BEFORE_3)[saved["kind"]]
        for path in (_waiting(weights), weights):
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                continue
            if _sha256(content) == saved["weights_sha256"]:
                return saved, path, content
        before, saved = saved, _read_description(folder)
    raise StorageError(f"{weights} is missing or damaged.")


def _read_description(folder: Path) -> Json:
    try:
        saved = json.loads((folder / DESCRIPTION).read_bytes())
        version = saved.pop(_VERSION)
        if version <= FORMAT and saved.pop("sha256") != _digest(saved):
            raise ValueError("changed since it was saved")
    except OSError as error:
        cause = f"{DESCRIPTION}: {error.strerror}" if folder.is_dir() else "there is no such folder"
        raise StorageError(
            f"{folder} is not a saved model: {cause}. Name a folder that train or save wrote."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StorageError(f"{folder / DESCRIPTION} is damaged, or was not written by lstm_lab.") from error
    if version > FORMAT:
        raise StorageError(f"{folder} has model format {version}, newer than this lstm_lab's. Upgrade it.")
    return saved | {_VERSION: version}


def _packed(model: NetworkModel | BaselineModel) -> bytes:
    np.savez(file := BytesIO(), **model.arrays())  # type: ignore[arg-type]
    return file.getvalue()


def _waiting(weights: Path) -> Path:
    """New weights wait here until model.json names them, so a crash leaves the old model or the new."""
    return weights.with_suffix(f".next{weights.suffix}")


def _digest(content: Json) -> str:
    """Of the content, not the file, whose line ends git or an editor may change."""
    return _sha256(json.dumps(content, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
