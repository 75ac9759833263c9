"""A saved model: `network.keras`, and `model.json` with everything else. docs/formats.md describes both."""

import hashlib
import json
from pathlib import Path
from typing import Any

from lstm_lab.errors import StorageError
from lstm_lab.storage import atomic_file, write_json

FORMAT = 1
DESCRIPTION, NETWORK = "model.json", "network.keras"
# A new network waits under this name until model.json names it, so a crash leaves the old model or the new.
_NEXT_NETWORK = "network.next.keras"


def write_model(folder: Path, network: Any, description: dict[str, Any], overwrite: bool) -> None:
    if (folder / DESCRIPTION).exists() or (folder / NETWORK).exists():
        if not overwrite:
            raise StorageError(
                f"{folder} already holds a model. Choose another folder, or pass overwrite=True."
            )
        _network_file(folder, read_description(folder)).replace(folder / NETWORK)  # refuses others' files
    if "__lambda__" in network.to_json():
        raise StorageError("A network with a Python lambda cannot be saved safely. Use keras.ops or a layer.")
    with atomic_file(folder / _NEXT_NETWORK) as scratch:
        network.save(scratch)
    content = {**description, "network_sha256": _sha256((folder / _NEXT_NETWORK).read_bytes())}
    write_json(folder / DESCRIPTION, {"lstm_lab_model_format": FORMAT, **content, "sha256": _digest(content)})
    (folder / _NEXT_NETWORK).replace(folder / NETWORK)


def read_description(folder: Path) -> dict[str, Any]:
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
    return content


def read_network(folder: Path, description: dict[str, Any]) -> Any:
    from lstm_lab.models.network import load_network

    path = _network_file(folder, description)
    try:
        return load_network(path)
    except (TypeError, ValueError) as error:
        raise StorageError(
            f"Keras cannot rebuild {path}. If it has layers of your own, import them first, "
            "registered with keras.saving.register_keras_serializable."
        ) from error


def _network_file(folder: Path, description: dict[str, Any]) -> Path:
    for path in (folder / NETWORK, folder / _NEXT_NETWORK):
        if path.is_file() and _sha256(path.read_bytes()) == description["network_sha256"]:
            return path
    raise StorageError(f"{folder / NETWORK} is missing or damaged.")


def _digest(content: dict[str, Any]) -> str:
    """Of the content, not the file, whose line ends git or an editor may change."""
    return _sha256(json.dumps(content, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
