"""Recognises unchanged predictions for the same input, so that a rerun may replace them and lose nothing."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from lstm_lab.data.locations import cache_folder
from lstm_lab.errors import StorageError

_BLOCK = 2**20


def leave_receipt(out: Path, source: Path | None) -> None:
    with suppress(OSError):  # without a receipt, the next run asks for --overwrite
        (receipt := _receipt(out)).parent.mkdir(parents=True, exist_ok=True)
        size = source.stat().st_size if source else 0
        receipt.write_text(json.dumps([_checksum(out), size, _identity(source, size)]), encoding="ascii")


def check_replaceable(out: Path, source: Path | None) -> None:
    """Rows may have been added to the end of `source`. Standard input and DataFrames are always new."""
    if not out.is_file() or not out.stat().st_size:
        return
    state = "is not as predict last wrote it"
    with suppress(OSError, ValueError):
        checksum, size, identity = json.loads(_receipt(out).read_bytes())
        if checksum == _checksum(out):
            if identity and identity == _identity(source, size):
                return
            state = "holds the predictions for other rows"
    raise StorageError(f"{out} exists, and {state}. Name another file, or pass --overwrite (overwrite=True).")


def _receipt(out: Path) -> Path:
    return cache_folder() / "predictions" / hashlib.sha256(bytes(out.resolve())).hexdigest()


def _identity(source: Path | None, size: int) -> list[str] | None:
    """Of a folder, or of a file's first `size` bytes."""
    if source and source.is_dir():
        files = sorted(path for path in source.resolve().rglob("*") if path.is_file())
        listing = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return [hashlib.sha256(ascii(listing).encode()).hexdigest()]
    return [str(source.resolve()), _checksum(source, size)] if source and source.is_file() else None


def _checksum(path: Path, size: int = 2**62) -> str:
    state = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(_BLOCK, size - file.tell())):
            state.update(block)
    return state.hexdigest()
