"""Folders of one file a text, and folders that hold a data set's splits."""

from collections.abc import Iterator
from pathlib import Path

from lstm_lab.data.files import limits
from lstm_lab.data.files.table import Record, Table, chunked, encoding_of, lines_of
from lstm_lab.data.files.values import cell_text, counted, listing
from lstm_lab.errors import DataError

_SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "val", "valid", "dev"),
    "test": ("test", "testing"),
}
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_UNLABELLED_FOLDERS = ("unsup", "unlabeled", "unlabelled")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")


def split_paths(folder: Path) -> dict[str, Path]:
    """The train, validation and test files or folders in a folder; empty unless it has a train."""
    entries = _entries(folder) if folder.is_dir() else []
    found = {
        split: [entry for entry in entries if entry.stem.lower() in names and _can_be_split(entry)]
        for split, names in _SPLIT_NAMES.items()
    }
    if not found["train"]:
        return {}
    for split, paths in found.items():
        if len(paths) > 1:
            names = listing(path.name for path in paths)
            raise DataError(f"{folder} has more than one {split} split: {names}. Name the files to use.")
    return {split: paths[0] for split, paths in found.items() if paths}


def folder_table(folder: Path, encoding: str | None, labelled: bool) -> Table:
    """A row for each file. With `labelled`, the folder right below `folder` that it lies in is its label."""
    files, notes = list(_files(folder)), []
    if labelled:
        loose = [file for file in files if file.parent == folder]
        files = [file for file in files if file.parent != folder]
        if loose and not files:
            raise DataError(
                f"{folder} has no folder for each class, and no train file. Name one of its files."
            )
        if loose:
            skipped = listing((file.name for file in loose), most=3)
            notes.append(f"Skipped {counted(len(loose), 'file')} outside the class folders: {skipped}.")
        limits.check_training_size(str(folder), sum(file.stat().st_size for file in files))
    if table := next((file for file in files if file.suffix.lower() in _TABLE_SUFFIXES), None):
        raise DataError(
            f"{table} is a table, but a folder is read as one text a file. Name the table itself."
        )

    def records() -> Iterator[Record]:
        for number, file in enumerate(files, start=1):
            text = "".join(lines_of(file, str(file), encoding or encoding_of(file, str(file))))
            place = file.relative_to(folder)
            label = "" if place.parts[0].lower() in _UNLABELLED_FOLDERS else place.parts[0]
            yield number, [cell_text(place.as_posix()), text, *[label] * labelled]

    names = ["file", "text", *["label"] * labelled]
    return Table(
        str(folder), "folder", names, lambda: chunked(records()), encoding=encoding, unit="file", notes=notes
    )


def _can_be_split(entry: Path) -> bool:
    # A folder called train with only texts in it is a class, as beside bus and plane.
    return entry.is_file() or any(inner.is_dir() for inner in _entries(entry))


def _entries(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    return [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _SYSTEM_FILES]


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        yield from _files(entry) if entry.is_dir() else [entry]
