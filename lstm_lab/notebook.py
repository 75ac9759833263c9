"""What a notebook calls after its `parameters` cell: plain values, an output folder, and ways to show things.

>>> nb = lab.notebook.start("03_optimizer_grid", globals())
>>> nb.show(figure, "curves")
>>> nb.say("**Adam** wins.")
"""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_lab.errors import SettingError
from lstm_lab.support import checks
from lstm_lab.support.storage import atomic_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULTS = {"size": "quick", "output_dir": "outputs"}  # every other parameter defaults to None
# Set by `lstm-lab run`, so that a renamed copy of a notebook keeps its figures beside itself.
FOLDER_VARIABLE = "LSTM_LAB_NOTEBOOK_FOLDER"

_NO_SUFFIX = {"output_dir", "n_jobs", "scheduler", "force"}
_ALWAYS_TEXT = {"size", "output_dir", "dataset", "scheduler"}
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_NUMBER = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PLAIN_TYPES = (type(None), int, float, str, list, tuple, dict, Path)


@dataclass(frozen=True)
class Notebook:
    """One run of a notebook: the folder it writes to, and its parameters."""

    folder: Path
    parameters: dict[str, Any]

    @property
    def store(self) -> Path:
        """The folder of training runs, shared by all notebooks under one output folder."""
        return self.folder.parent / "runs"

    def show(self, figure: "Figure", name: str) -> None:
        """Save the figure as `<name>.png` and show it once."""
        from IPython.display import Image, display
        from matplotlib import pyplot

        path = self.folder / f"{name}.png"
        with atomic_file(path) as scratch:
            figure.savefig(scratch, dpi=150, bbox_inches="tight")
        pyplot.close(figure)  # or the end of the cell would show it again
        width = round(figure.get_figwidth() * 100)
        display(Image(path.read_bytes(), width=width, alt=name.replace("_", " ")))

    def say(self, markdown: str) -> None:
        from IPython.display import Markdown, display

        display(Markdown(markdown))


def start(name: str, namespace: dict[str, Any]) -> Notebook:
    """Give the parameters in `namespace` their plain meaning, in place, and create the output folder.

    The parameters are the lower-case variables that hold plain values when this is first called, and those
    that the parameters cell has set since.
    """
    _check_injected(namespace.get("In", []))
    found = [key for key, value in namespace.items() if _is_parameter(key, value)]
    names = namespace.setdefault("_lstm_lab_parameters", found)
    declared = {name for cell in namespace.get("In", []) for name in _declared(cell)}
    names += [name for name in found if name in declared and name not in names]
    parameters = plain_parameters({key: namespace[key] for key in names})
    namespace.update(parameters)
    folder = Path(os.environ.get(FOLDER_VARIABLE) or output_folder(name, parameters))
    folder.mkdir(parents=True, exist_ok=True)
    import pandas as pd

    pd.set_option("display.html.use_mathjax", False)  # a label such as $x$ stays text
    return Notebook(folder, parameters)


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
    return assigned if {"size", "dataset", "output_dir"} & assigned.keys() and "start(" not in cell else ()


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
