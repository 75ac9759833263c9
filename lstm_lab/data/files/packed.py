"""Zip archives as folders, and plain copies of what is compressed or can be read only once."""

import gzip
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import IO

from lstm_lab.data.files import limits
from lstm_lab.data.files.values import folded, listing
from lstm_lab.errors import DataError, LabError
from lstm_lab.support.storage import is_litter

Place = Path | zipfile.Path  # a file or folder, on disk or inside an archive
Sheet = str | int | None  # a name, or a position from 1

_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, LZMAError, EOFError, NotImplementedError)
_BLOCK = 2**20


@contextmanager
def readable(source: object) -> Iterator[None]:
    """Turn the complaints of the system, and of unpacking, into one line."""
    try:
        yield
    except LabError:
        raise
    except _DAMAGE as error:
        raise DataError(f"{source} is a damaged or unusual archive ({error}). Unpack it yourself.") from error
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error


def entries(folder: Place) -> list[Place]:
    listed: list[Place] = list(folder.iterdir())
    listed.sort(key=lambda entry: entry.name)
    return [entry for entry in listed if entry.name[:1] not in ("", ".") and not is_litter(entry.name)]


def opened_archive(path: Path) -> Place:
    """What a zip archive holds, inside any folder that wraps it all. Anything else stays as it is."""
    if not path.is_file() or not _starts_with(path, b"PK\x03\x04"):
        return path
    try:
        archive = zipfile.ZipFile(path)
    except UnicodeError as error:
        raise zipfile.BadZipFile("its files' names are garbled") from error
    limits.check_unpacked_size(str(path), sum(member.file_size for member in archive.infolist()))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise DataError(f"{path} is locked with a password. Unpack it yourself.")
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return path
    # Some services start names with a slash, on which zipfile.Path can loop for ever.
    for member in archive.filelist:
        member.filename = re.sub(r"^/+|(?<=/)/+", "", member.filename)
    archive.filelist = [member for member in archive.filelist if member.filename]
    archive.NameToInfo = {member.filename: member for member in archive.filelist}
    place: Place = zipfile.Path(archive)
    while place.is_dir() and len(inside := [each for each in entries(place) if not _is_paperwork(each)]) == 1:
        place = inside[0]
    return place


def plain_file(place: Place, name: str, cleanup: ExitStack) -> Path:
    """A file on disk that can be read again and again, and is not gzipped."""
    if not isinstance(place, Path) or not place.is_file():
        place = spooled(cleanup.enter_context(place.open("rb")), cleanup)
    if not _starts_with(place, b"\x1f\x8b"):
        return place
    stream = cleanup.enter_context(gzip.GzipFile(place))
    while stream.read(_BLOCK):  # measured first, so that nothing of a vast file is kept
        limits.check_unpacked_size(name, stream.tell())
    stream.rewind()
    return spooled(stream, cleanup)


def spooled(stream: IO[bytes] | gzip.GzipFile, cleanup: ExitStack) -> Path:
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lstm-lab-")), "input")
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def chosen_part(name: str, parts: Sequence[str], sheet: Sheet) -> str:
    """Of a workbook's sheets, an archive's files or a JSON object's lists, the one that was asked for."""
    for spell in (str, folded):
        if isinstance(sheet, str) and (found := [part for part in parts if spell(part) == spell(sheet)]):
            return found[0]
    if str(sheet).isdecimal() and 1 <= int(str(sheet)) <= len(parts):
        return parts[int(str(sheet)) - 1]
    problem = "has several parts" if sheet is None else f"has no sheet or part {sheet!r}"
    raise DataError(
        f"{name} {problem}. Pass --sheet (sheet= in Python) with one of {listing(parts, most=20)}."
    )


def _is_paperwork(entry: Place) -> bool:
    return entry.is_file() and entry.name.lower().startswith(("readme", "license", "licence"))


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature
