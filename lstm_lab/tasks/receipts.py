"""Recognises a file of predictions that nobody has changed, so that a rerun may replace it."""

import hashlib
from contextlib import suppress
from pathlib import Path

from lstm_lab.data.locations import cache_folder
from lstm_lab.errors import StorageError


def leave_receipt(path: Path) -> None:
    with suppress(OSError):  # without a receipt, the next run asks for --overwrite
        receipt = _receipt(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_bytes(_checksum(path))


def check_replaceable(path: Path) -> None:
    with suppress(OSError):
        if not path.is_file() or not path.stat().st_size or _receipt(path).read_bytes() == _checksum(path):
            return
    raise StorageError(
        f"{path} exists, and is not as predict last wrote it. "
        "Name another file, or pass --overwrite (overwrite=True)."
    )


def _receipt(path: Path) -> Path:
    return cache_folder() / "predictions" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
