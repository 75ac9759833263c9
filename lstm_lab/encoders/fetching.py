"""Finds an encoder's two files: in a folder, in the hub's cache, or by downloading them."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from lstm_lab.encoders.pretrained import Encoder
from lstm_lab.errors import DownloadFailed, SettingError
from lstm_lab.support.messages import announce

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"
_GRAPHS = f"onnx/{GRAPH}", GRAPH  # never a quantised one, in which a text's states depend on its batch
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?")


def open_encoder(name: str) -> Encoder:
    """From a folder, or from the hub's `owner/model` or `owner/model@revision`."""
    if (folder := Path(name).expanduser()).is_dir():
        return in_folder(folder, str(folder.resolve()), None)
    if not (named := _HUB_NAME.fullmatch(name)) or folder.parent.is_dir():
        raise SettingError(
            f"There is no folder {name!r}. encoder takes a folder with {GRAPH} and {TOKENIZER}, or a Hugging "
            'Face name such as "Xenova/all-MiniLM-L6-v2".'
        )
    snapshot = _snapshot(*named.groups())
    return in_folder(snapshot, named[1], snapshot.name)


def in_folder(folder: Path, origin: str, revision: str | None) -> Encoder:
    if not (graph := _graph_in(folder)):
        raise SettingError(
            f"{origin} has no ONNX weights ({' or '.join(_GRAPHS)}). Choose a model that has, or convert "
            "this one with Hugging Face's optimum-cli and pass the folder."
        )
    if not (folder / TOKENIZER).is_file():
        raise SettingError(f"{origin} has no {TOKENIZER}. Put the model's own beside its ONNX file.")
    files = graph, folder / TOKENIZER
    states = tuple(
        (each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, files)
    )
    return _read(origin, revision, files, states)


@lru_cache(maxsize=2)
def _read(origin: str, revision: str | None, files: tuple[Path, ...], _states: object) -> Encoder:
    return Encoder(origin, revision, *map(Path.read_bytes, files))


def _graph_in(folder: Path) -> Path | None:
    return next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)


def _snapshot(name: str, revision: str | None) -> Path:
    """A copy in the cache is used as it is, so a name keeps its meaning and needs no network again."""
    from huggingface_hub import snapshot_download

    def fetch(offline: bool) -> Path:
        wanted = [*_GRAPHS, TOKENIZER]
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=offline)
        )

    with suppress(OSError, ValueError):
        if _graph_in(cached := fetch(offline=True)) and (cached / TOKENIZER).is_file():
            return cached
    announce(f"Downloading the encoder {name} from Hugging Face.")
    try:
        return fetch(offline=False)
    except Exception as error:  # of the hub, of its HTTP client, or of the disk
        raise DownloadFailed(
            f"Cannot download the encoder {name} ({type(error).__name__}). Check the name and the network, "
            f"or fetch its {_GRAPHS[0]} and {TOKENIZER} elsewhere and pass their folder as the encoder."
        ) from error
