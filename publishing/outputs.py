"""Copies one run of a notebook into the repository, less what must not or need not be there."""

import base64
import shutil
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from PIL import Image

from lstm_lab import __version__
from lstm_lab.support.messages import STATUS

QUOTES_DATA = "quotes-data"  # the tag of a cell whose outputs show rows of a data set
_TABLES = ("results.csv", "cross_validation.csv", "playoff.csv")
_LEFT_OUT = "*This output quotes rows of the data, so it is not published. Run the notebook to see it.*"


def publish(executed: Path, target: Path, neutral_names: Mapping[Path, str]) -> None:
    """Replace `target` with the notebook, and the figures and tables of scores that lie beside it."""
    notebook = _cleaned(nbformat.read(executed, as_version=4), neutral_names)
    files = {executed.name: f"{nbformat.writes(notebook)}\n".encode()}
    files |= {path.name: _compact(path.read_bytes()) for path in executed.parent.glob("*.png")}
    for path in filter(Path.exists, map(executed.with_name, _TABLES)):
        rows = pd.read_csv(path, dtype_backend="numpy_nullable").round(8)
        files[path.name] = rows.to_csv(index=False, lineterminator="\n").encode()
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name, content in files.items():
        (target / name).write_bytes(content)


def _cleaned(notebook: Any, neutral_names: Mapping[Path, str]) -> Any:
    notebook.metadata.pop("papermill", None)
    notebook.metadata["lstm_lab"] = {"release": __version__}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}  # the rest is timestamps
        if "injected-parameters" in tags:
            cell.id = "injected-parameters"  # papermill draws a new one each time
        if QUOTES_DATA in tags:
            cell.outputs = [nbformat.v4.new_output("display_data", {"text/markdown": _LEFT_OUT})]
        elif cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
            for output in cell.outputs:
                _clean_output(output, neutral_names)
    return notebook


def _is_progress(output: Any) -> bool:
    return output.get("metadata") == STATUS or output.get("name") == "stderr"


def _clean_output(output: Any, neutral_names: Mapping[Path, str]) -> None:
    content = output.get("data", output)
    for kind, value in content.items():
        if kind == "image/png":
            content[kind] = base64.b64encode(_compact(base64.b64decode(value))).decode()
        elif kind.startswith("text"):
            for folder in sorted(neutral_names, key=lambda folder: -len(folder.parts)):  # inner ones first
                content[kind] = content[kind].replace(str(folder), neutral_names[folder])


def _compact(png: bytes) -> bytes:
    """A plot has few colours, and with a palette takes a third of the room."""
    smaller = BytesIO()
    picture = Image.open(BytesIO(png)).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        smaller, "png", optimize=True
    )
    return smaller.getvalue()
