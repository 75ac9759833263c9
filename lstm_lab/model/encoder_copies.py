"""A saved model's encoder: which one it is, and its copy in the model's folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from lstm_lab.encoders.fetching import GRAPH, TOKENIZER, in_folder, open_encoder
from lstm_lab.encoders.pretrained import Encoder
from lstm_lab.errors import SettingError, StorageError
from lstm_lab.support.storage import atomic_file

Described = dict[str, Any]


def describe(encoder: Encoder, copied: bool) -> Described:
    return {
        "origin": encoder.origin,
        "revision": encoder.revision,
        "sha256": encoder.checksum,
        "copied": copied,
    }


def write(encoder: Encoder, folder: Path) -> None:
    for name, content in ((GRAPH, encoder.graph), (TOKENIZER, encoder.tokenizer_json)):
        with atomic_file(_place(folder, encoder.checksum) / name) as scratch:
            scratch.write_bytes(content)


def read(saved: Described, folder: Path) -> Encoder:
    origin, revision, place = saved["origin"], saved["revision"], _place(folder, saved["sha256"])
    try:
        if saved["copied"]:
            encoder = in_folder(place, origin, revision)
        else:
            encoder = open_encoder(f"{origin}@{revision}" if revision else origin)
        if encoder.checksum == saved["sha256"]:
            return encoder
    except SettingError:
        pass
    where = place if saved["copied"] else origin
    raise StorageError(
        f"The encoder in {where} is missing, or not the one that this model learnt from. Restore it."
    )


def remove(saved: Described, folder: Path, unless: Described | None) -> None:
    if saved["copied"] and saved["sha256"] != (unless or {}).get("sha256"):
        with suppress(OSError):  # it holds something else too
            for name in (GRAPH, TOKENIZER):
                (_place(folder, saved["sha256"]) / name).unlink(missing_ok=True)
            _place(folder, saved["sha256"]).rmdir()


def _place(folder: Path, checksum: str) -> Path:
    """Named by its content, so that a new model's copy never overwrites the old one's."""
    return folder / f"encoder-{int(checksum[:12], 16):012x}"
