"""A notebook's parameters: which they are, what they mean, and the folder that they lead to."""

import ast
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from lstm_lab.errors import DataError, SettingError
from lstm_lab.support import checks

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package, and a checkout beside it.
NOTEBOOKS = _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent / "notebooks"
DEFAULTS = {"size": "quick", "output_dir": "outputs"}  # every other parameter defaults to None

_NO_SUFFIX = {"output_dir", "n_jobs", "scheduler", "force"}
_ALWAYS_TEXT = {"size", "output_dir", "dataset", "scheduler"}
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_NUMBER = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PLAIN_TYPES = (type(None), int, float, str, list, tuple, dict, Path)


def parameter_names(name: str, namespace: dict[str, Any], strict: bool) -> list[str]:
    """Lower-case variables with plain values at the first call, and what the parameters cell set since."""
    history = namespace.get("In", [])
    _check_injected(history)
    found = [key for key, value in namespace.items() if _is_parameter(key, value)]
    cells = [declared for declared in map(_declared, history) if declared]
    if strict and (original := NOTEBOOKS / f"{name}.ipynb").is_file():
        sources = (cell for cell in json.loads(original.read_bytes())["cells"] if cell["cell_type"] == "code")
        known = assignments("".join(next(sources)["source"]))
        try:
            checks.known_names(cells[-1] if cells else (), known, "this notebook")
        except SettingError as error:
            raise SettingError(f"{error} Set variables of your own in a later cell.") from None
        return [key for key in found if key in known]
    names = namespace.setdefault("_lstm_lab_parameters", found)
    names += [key for key in found if key not in names and any(key in cell for cell in cells)]
    return names


def located_files(parameters: Mapping[str, Any]) -> dict[str, str]:
    """A kernel runs in its notebook's folder, but JupyterLab opens on the one above, where uploads land."""
    from lstm_lab.data import NAMES

    located = {}
    for key, not_files in (("dataset", NAMES), ("vectors", ("auto", "corpus", "random"))):
        given = parameters.get(key)
        if not isinstance(given, str) or given in not_files or (path := Path(given).expanduser()).exists():
            continue
        if not (above := Path(os.pardir, path)).exists():
            where = "" if path.is_absolute() else f" in {Path.cwd()} or in the folder above it"
            named = f" The named data sets are {', '.join(NAMES)}." * (key == "dataset" and not path.suffix)
            raise DataError(f"There is no file or folder {given!r}{where}.{named}")
        located[key] = str(above)
    if (
        isinstance(name := parameters.get("encoder"), str)
        and not Path(name).exists()
        and Path(os.pardir, name).exists()
    ):
        located["encoder"] = str(Path(os.pardir, name))
    return located


def plain_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Read strings such as "false", "None", "1e-5" and "[32, 64]" as what they say, and check `size`."""
    plain: dict[str, Any] = {}
    for name, value in parameters.items():
        if name in _ALWAYS_TEXT:
            plain[name] = DEFAULTS.get(name) if str(value).lower() in ("none", "null") else str(value)
            continue
        try:
            plain[name] = _plain(value)
        except (SyntaxError, ValueError) as error:
            raise SettingError(f"Cannot read {name}={value!r}. Write a list as [32, 64].") from error
    checks.study_size(plain.get("size", DEFAULTS["size"]))
    return plain


def output_folder(name: str, parameters: Mapping[str, Any]) -> Path:
    """`<output_dir>/<name>`, followed by each changed parameter that can change the results."""
    root = parameters.get("output_dir", DEFAULTS["output_dir"])
    if root == DEFAULTS["output_dir"]:
        root = os.environ.get("LSTM_LAB_OUTPUT") or root
    changed = [
        (key, value)
        for key, value in sorted(parameters.items())
        if key not in _NO_SUFFIX and value != DEFAULTS.get(key)
    ]
    exact = "".join(f"--{key}={_spelling(value)}" for key, value in changed)
    # Lower case, few signs and only a path's last part suit every file system. A hash keeps the rest apart.
    short = re.sub(r"=[^=]*[/\\](?=[^-])", "=", exact.lower())
    suffix = re.sub(r"[^a-z0-9=,.+_-]+", "_", short)[:80].rstrip(".")
    if suffix != exact:
        suffix += "-" + hashlib.sha256(ascii(changed).encode()).hexdigest()[:8]
    return Path(root).expanduser() / f"{name}{suffix}"


def assignments(source: str) -> dict[str, ast.expr]:
    """What a cell assigns to each name. Unlike papermill's reader, comments and annotations do no harm."""
    found: dict[str, ast.expr] = {}
    for statement in ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found |= {target.id: statement.value for target in targets if isinstance(target, ast.Name)}
    return found


def _check_injected(history: list[str]) -> None:
    """Refuse a misspelt parameter in the cell that papermill injects; papermill itself only warns."""
    for declared, injected in pairwise(history[1:4]):
        if injected.startswith("# Parameters\n") and "size" in (known := assignments(declared)):
            checks.known_names(assignments(injected), known, "this notebook")


def _declared(cell: str) -> Iterable[str]:
    """What a parameters cell assigns, or nothing for any other cell."""
    try:
        assigned = assignments(cell)
    except SyntaxError:
        return ()
    return assigned if {"size", "output_dir"} <= assigned.keys() and "start(" not in cell else ()


def _is_parameter(name: str, value: Any) -> bool:
    return name.islower() and not name.startswith("_") and isinstance(value, _PLAIN_TYPES)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text = value.strip()
    if number := _NUMBER.fullmatch(text):
        return float(text) if "." in text or number[2] else int(text)
    if text.startswith(("[", "(", "{")):
        return _plain(ast.literal_eval(_QuoteBareWords().visit(ast.parse(text, mode="eval"))))
    return _WORDS.get(text.lower(), value)


class _QuoteBareWords(ast.NodeTransformer):
    """A shell eats the quotes in ["adam", "sgd"]."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(node.id)


def _spelling(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return ",".join(map(_spelling, value)) + ("," if len(value) < 2 else "")
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value) if "," in str(value) else str(value)
