"""Folders of one file a text, and folders that hold a data set's splits."""

import re
from collections.abc import Iterator
from pathlib import Path

from lstm_lab.data.files import limits
from lstm_lab.data.files.decoding import encoding_of, lines_of
from lstm_lab.data.files.packed import Place, entries
from lstm_lab.data.files.table import Record, Table, chunked
from lstm_lab.data.files.values import cell_text, counted, listing
from lstm_lab.errors import DataError

_SPLIT_NAMES = {"train": "train|training", "validation": "validation|val|valid|dev", "test": "test|testing"}
_UNLABELLED_FOLDERS = ("unsup", "unlabeled", "unlabelled")
_TABLE = re.compile(r".*\.(csv|tsv|jsonl|ndjson|parquet|xlsx|arff)(\.gz)?", re.IGNORECASE)
_SHARD = r"(?:\w+-)?(?:{})-\d+-of-(\d+)[-.].*"  # as Hugging Face names them
_MOST_NESTED_FOLDERS = 50


def split_places(folder: Place) -> dict[str, list[Place]]:
    """The files or folder of each split, in a folder or the one below it; empty unless it has a train."""
    inside = {entry.name: entry for entry in entries(folder)} if folder.is_dir() else {}
    found = {split: _parts_of(folder, list(inside.values()), names) for split, names in _SPLIT_NAMES.items()}
    if found["train"]:
        return {split: parts for split, parts in found.items() if parts}
    if "data" in inside and (splits := split_places(inside["data"])):
        return splits
    # Hugging Face keeps each variant of a data set in a folder of its own.
    variants = {name: entry for name, entry in inside.items() if entry.is_dir() and _has_train_table(entry)}
    if len(variants) > 1:
        raise DataError(f"{folder} holds several data sets. Name the folder of one: {listing(variants)}.")
    return split_places(*variants.values()) if variants else {}


def _has_train_table(folder: Place) -> bool:
    trains = [each for each in entries(folder) if re.match(r"(?i)(\w+-)?train\b", each.name)]
    return any(_is_table(each) or (each.is_dir() and any(map(_is_table, entries(each)))) for each in trains)


def _parts_of(folder: Place, inside: list[Place], names: str) -> list[Place]:
    shards = [
        found for each in inside if (found := re.fullmatch(_SHARD.format(names), each.name, re.IGNORECASE))
    ]
    whole = [
        each for each in inside if re.fullmatch(rf"({names})(\.[^.]+)?(\.gz)?", each.name, re.IGNORECASE)
    ]
    whole = [each for each in whole if each.is_file() or _holds_a_split(each)]
    if len(whole) + bool(shards) > 1:
        listed = listing([*(each.name for each in whole), *(shard[0] for shard in shards)])
        raise DataError(f"{folder} has one split more than once: {listed}. Name the files to use.")
    if shards and len(shards) != int(shards[0][1]):
        raise DataError(
            f"{folder} has {len(shards)} of the shards like {shards[0][0]}. Fetch all, or name one."
        )
    if whole and whole[0].is_dir() and (tables := [each for each in entries(whole[0]) if _is_table(each)]):
        return tables
    return whole or [folder / shard[0] for shard in shards]


def folder_table(folder: Place, encoding: str | None, labelled: bool) -> Table:
    """A row for each file. With `labelled`, the folder right below `folder` that it lies in is its label."""
    files, notes = dict(_files(folder)), []
    how = "Name one of its files" if isinstance(folder, Path) else "Name one of its files with --sheet"
    if labelled:
        loose = [parts[0] for parts in files if len(parts) == 1]
        files = {parts: file for parts, file in files.items() if len(parts) > 1}
        if loose and not files:
            raise DataError(
                f"{folder} has no folder for each class, and no train file. {how}: {listing(loose)}."
            )
        if loose:
            notes.append(
                f"Skipped {counted(len(loose), 'file')} outside the class folders: {listing(loose, most=3)}."
            )
        sizes = (file.stat().st_size for file in files.values() if isinstance(file, Path))
        limits.check_training_size(str(folder), sum(sizes))
    if table := next(filter(_is_table, files.values()), None):
        raise DataError(f"{table} is a table, but a folder is read as one text a file. {how}.")

    def records() -> Iterator[Record]:
        for number, (parts, file) in enumerate(files.items(), start=1):
            text = "".join(lines_of(file, str(file), encoding or encoding_of(file, str(file))))
            label = "" if parts[0].lower() in _UNLABELLED_FOLDERS else parts[0]
            yield number, [cell_text("/".join(parts)), text, *[label] * labelled]

    names = ["file", "text", *["label"] * labelled]
    return Table(
        str(folder), "folder", names, lambda: chunked(records()), encoding=encoding, unit="file", notes=notes
    )


def _holds_a_split(folder: Place) -> bool:
    # A folder called train with only texts in it is a class, as beside bus and plane.
    return any(inner.is_dir() or _is_table(inner) for inner in entries(folder))


def _is_table(entry: Place) -> bool:
    return bool(_TABLE.fullmatch(entry.name))


def _files(folder: Place, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Place]]:
    if len(above) > _MOST_NESTED_FOLDERS:
        raise DataError(
            f"{folder} lies more than {_MOST_NESTED_FOLDERS} folders deep. Look for a looping link."
        )
    for entry in entries(folder):
        parts = (*above, entry.name)
        yield from _files(entry, parts) if entry.is_dir() else [(parts, entry)]
