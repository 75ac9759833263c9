"""A saved model: one file of weights, and `model.json` with everything else. docs/formats.md describes it."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lstm_lab import __version__
from lstm_lab.errors import StorageError
from lstm_lab.storage import atomic_file, write_json

FORMAT = 2
_AS_FORMAT_1_TRAINED = {
    "rate_schedule": "constant",
    "epsilon": None,
    "clip_norm": None,
    "weight_averaging": False,
    "word_dropout": 0.0,
    "adversarial": 0.0,
    "vectors": "random",
    "self_training": 0.0,
    "ngram_shortcut": False,
}
DESCRIPTION = "model.json"
WEIGHTS = {"network": "network.keras", "baseline": "baseline.npz"}  # by the model's kind


def check_target(folder: Path, overwrite: bool) -> Path | None:
    """Refuse a folder that a model may not be saved in. Returns the weights of the model to be replaced."""
    if not any((folder / name).exists() for name in (DESCRIPTION, *WEIGHTS.values())):
        return None
    if not overwrite:
        raise StorageError(
            f"{folder} already holds a model. Choose another folder, or pass --overwrite (overwrite=True)."
        )
    return weights_file(folder, read_description(folder))  # refuses files that are someone else's


def write_model(
    folder: Path, kind: str, write_weights: Callable[[Path], Any], content: dict[str, Any], overwrite: bool
) -> None:
    if old := check_target(folder, overwrite):
        old = old.replace(old.with_name(old.name.replace(".next", "")))
    weights = folder / WEIGHTS[kind]
    with atomic_file(_waiting(weights)) as scratch:
        write_weights(scratch)
    content = {
        "written_by": f"lstm_lab {__version__}",
        "kind": kind,
        **content,
        "weights_sha256": _sha256(_waiting(weights).read_bytes()),
    }
    write_json(folder / DESCRIPTION, {"lstm_lab_model_format": FORMAT, **content, "sha256": _digest(content)})
    _waiting(weights).replace(weights)
    if old and old != weights:
        old.unlink()


def read_description(folder: Path, kind: str | None = None) -> dict[str, Any]:
    try:
        content = json.loads((folder / DESCRIPTION).read_bytes())
        version = content.pop("lstm_lab_model_format")
        if version > FORMAT:
            raise StorageError(
                f"{folder} has model format {version}, newer than this lstm_lab's. Upgrade it."
            )
        if content.pop("sha256") != _digest(content):
            raise ValueError("changed since it was saved")
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"{folder} is not a saved model: {DESCRIPTION}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StorageError(f"{folder / DESCRIPTION} is damaged, or was not written by lstm_lab.") from error
    if kind not in (None, content["kind"]):
        raise StorageError(f"{folder} holds a {content['kind']}, not a {kind}. Open it with load_model.")
    if version == 1 and content["kind"] == "network":
        content["settings"] |= _AS_FORMAT_1_TRAINED
        content |= {"automatic": [], "shortcut_share": 0.0}
    return content


def weights_file(folder: Path, description: dict[str, Any]) -> Path:
    weights = folder / WEIGHTS[description["kind"]]
    for path in (weights, _waiting(weights)):
        if path.is_file() and _sha256(path.read_bytes()) == description["weights_sha256"]:
            return path
    raise StorageError(f"{weights} is missing or damaged.")


def read_network(folder: Path, description: dict[str, Any]) -> Any:
    path = weights_file(folder, description)

    from lstm_lab.models.network import load_network

    try:
        return load_network(path)
    except (TypeError, ValueError) as error:
        raise StorageError(
            f"Keras cannot rebuild {path}. If it has layers of your own, import them first, "
            "registered with keras.saving.register_keras_serializable."
        ) from error


def _waiting(weights: Path) -> Path:
    """New weights wait here until model.json names them, so a crash leaves the old model or the new."""
    return weights.with_suffix(f".next{weights.suffix}")


def _digest(content: dict[str, Any]) -> str:
    """Of the content, not the file, whose line ends git or an editor may change."""
    return _sha256(json.dumps(content, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
