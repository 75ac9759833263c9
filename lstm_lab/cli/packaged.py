"""The project's own notebooks: where they lie, and copies of them to edit."""

from pathlib import Path

from lstm_lab.errors import StorageError
from lstm_lab.notebook.parameters import NOTEBOOKS
from lstm_lab.support.messages import announce
from lstm_lab.support.storage import atomic_file


def own_notebooks() -> list[Path]:
    return sorted(NOTEBOOKS.glob("*.ipynb"))


def copy_notebooks(folder: Path, overwrite: bool) -> list[Path]:
    """A copy that differs from the original may hold someone's work, and stays unless `overwrite` is set."""
    if folder.is_file():
        raise StorageError(f"{folder} is a file. Name a folder for the copies.")
    copies = []
    for original in own_notebooks():
        copy, content = folder.expanduser() / original.name, original.read_bytes()
        changed = copy.is_file() and copy.read_bytes() != content
        if changed and not overwrite:
            announce(f"Kept {copy}, which differs from the original. --overwrite replaces it.")
        else:
            with atomic_file(copy) as scratch:
                scratch.write_bytes(content)
            if changed:
                announce(f"Replaced {copy}, which differed from the original.")
        copies.append(copy)
    return copies
