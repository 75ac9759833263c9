"""The Large Movie Review Dataset (Maas et al. 2011) from a folder, an archive or tensorflow-datasets."""

import lzma
import os
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from lstm_lab.data.locations import data_folder
from lstm_lab.data.named.cache import cached_rows, state_of
from lstm_lab.data.named.downloads import tfds_reviews
from lstm_lab.errors import DataError
from lstm_lab.support.progress import Bar

ARCHIVE_URL = "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz"

# Each part maps its folders to their labels.
_LABELLED = {"train/neg": 0, "train/pos": 1, "test/neg": 0, "test/pos": 1}
_UNLABELLED = {"train/unsup": -1}
_REVIEW_PATH = re.compile(r"(?:^|/)((?:train|test)/\w+)/[^./][^/]*\.txt$")

Review = tuple[str, bytes]  # its folder and its content


def local_copy() -> Path | None:
    folder = data_folder()
    if (folder / "aclImdb").is_dir():
        return folder / "aclImdb"
    endings = (".gz", ".xz", ".bz2")  # and not the ".part" of an unfinished download
    return min((path for path in folder.glob("aclImdb*.tar.*") if path.suffix in endings), default=None)


def how_to_get() -> str:
    return (
        f"Put the archive from {ARCHIVE_URL}, or its unpacked aclImdb folder, in {data_folder()} "
        "(LSTM_LAB_DATA names another folder). 'imdb-train-half' needs no download."
    )


def labelled_rows(copy: Path | None) -> pd.DataFrame:
    return _rows(copy, _LABELLED)


def unlabelled_texts(copy: Path | None) -> list[str]:
    return _rows(copy, _UNLABELLED)["text"].tolist()


def _rows(copy: Path | None, part: Mapping[str, int]) -> pd.DataFrame:
    source = f"imdb {list(part)} from {copy}"
    if copy is None:
        return cached_rows(source, "", lambda: _parse(tfds_reviews(part, how_to_get()), part, "The download"))
    try:
        if copy.is_dir():
            files = {folder: _review_files(copy / folder) for folder in part}
            state = "".join(map(state_of, files.values()))
            reviews = ((folder, Path(file).read_bytes()) for folder in part for file in files[folder])
            return cached_rows(source, state, lambda: _parse(reviews, part, copy))
        return cached_rows(source, state_of([copy]), lambda: _parse(_archived(copy, part), part, copy))
    except (OSError, EOFError, UnicodeError, tarfile.TarError, lzma.LZMAError, zlib.error) as error:
        cause = " ".join(str(error).split())
        raise DataError(f"{copy} is damaged or unreadable ({cause}). {how_to_get()}") from error


def _review_files(folder: Path) -> list[os.DirEntry[str]]:
    entries = list(os.scandir(folder)) if folder.is_dir() else []
    return [entry for entry in entries if entry.name.endswith(".txt") and not entry.name.startswith(".")]


def _archived(path: Path, part: Mapping[str, int]) -> Iterator[Review]:
    with tarfile.open(path) as archive:
        for member in archive:
            match = _REVIEW_PATH.search(member.name)
            if match and match[1] in part and member.isfile() and (file := archive.extractfile(member)):
                yield match[1], file.read()
        # Reading to the very end is what makes the decompressor verify its checksum.
        while archive.fileobj and archive.fileobj.read(1 << 20):
            pass


def _parse(reviews: Iterable[Review], part: Mapping[str, int], origin: object) -> pd.DataFrame:
    counted = Bar(reviews, "Reading IMDB", unit=" reviews", leave=False, disable=None, delay=1)
    rows = pd.DataFrame(
        [(folder, content.strip().decode()) for folder, content in counted], columns=["folder", "text"]
    ).astype("str")
    missing = sorted(set(part) - set(rows["folder"].unique()))
    if missing and part is _LABELLED:
        raise DataError(f"{origin} has no reviews in {', '.join(missing)}. {how_to_get()}")
    folders = rows.pop("folder")
    return rows.assign(label=folders.map(part).astype(int), is_test=folders.str.startswith("test/"))
