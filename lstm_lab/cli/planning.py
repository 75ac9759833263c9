"""`lstm-lab run`: choose notebooks, check their parameters, then run them one after another."""

import ast
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from lstm_lab.cli.execution import execute
from lstm_lab.cli.packaged import own_notebooks
from lstm_lab.errors import SettingError
from lstm_lab.notebook import assignments, output_folder, plain_parameters
from lstm_lab.support import checks


@dataclass(frozen=True)
class Job:
    notebook: nbformat.NotebookNode  # with its parameters injected
    target: Path


def run_notebooks(
    selectors: Sequence[str], parameters: Mapping[str, str], *, full: bool, out: Path | None
) -> int:
    """Run every notebook, even after one fails, and return the exit status."""
    given = plain_parameters(parameters)
    if full and given.setdefault("size", "full") != "full":
        raise SettingError("--full and -p size quick contradict each other. Pass one of them.")
    if out and Path(given.setdefault("output_dir", str(out))) != out:
        raise SettingError("--out and -p output_dir name different folders. Pass one of them.")
    status = 0
    for job in _plan(_find(selectors), given):
        began = time.monotonic()
        failure = execute(job.notebook, job.target)
        outcome = f"failed with {failure}" if failure else f"done in {time.monotonic() - began:.0f} s"
        print(f"{job.target.stem}: {outcome}", file=sys.stderr)
        print(job.target, flush=True)
        status |= bool(failure)
    return status


def _find(selectors: Sequence[str]) -> list[Path]:
    own = own_notebooks()
    paths = []
    for selector in selectors or [""]:
        is_file = Path(selector).suffix == ".ipynb" and Path(selector).is_file()
        named = [path for path in own if path.name.startswith((selector, f"0{selector}_"))]
        matches = [Path(selector).resolve()] if is_file else named
        if not matches:
            known = ", ".join(path.stem for path in own)
            raise SettingError(f"{selector!r} is no notebook file, nor the start of one of: {known}.")
        paths += matches
    return list(dict.fromkeys(paths))


def _plan(paths: Sequence[Path], given: Mapping[str, Any]) -> list[Job]:
    """Everything that can be refused is refused here, before any notebook starts."""
    jobs: dict[Path, Job] = {}
    known: dict[str, ast.expr] = {}
    for path in paths:
        notebook, declared = _read(path)
        known |= declared
        injected = {name: value for name, value in given.items() if name in declared}
        defaults = _defaults(declared, injected, path)
        root = {"output_dir": given["output_dir"]} if "output_dir" in given else {}
        target = output_folder(path.stem, plain_parameters(defaults | injected | root)) / path.name
        if target in jobs or target.resolve() in paths:
            raise SettingError(
                f"Running {path} would overwrite {target}. Rename it, or choose another --out."
            )
        if injected:
            notebook = parameterize_notebook(notebook, injected, kernel_name="python3", language="python")
        jobs[target] = Job(notebook, target)
    owner = paths[0].stem if len(paths) == 1 else "these notebooks"
    checks.known_names([name for name in given if name != "output_dir"], known, owner)
    return list(jobs.values())


def _read(path: Path) -> tuple[nbformat.NotebookNode, dict[str, ast.expr]]:
    """A notebook, less what an earlier run injected, and what its parameters cell assigns."""
    try:
        notebook = load_notebook_node(str(path))
        leftovers = {"injected-parameters", "papermill-error-cell-tag"}
        notebook.cells = [cell for cell in notebook.cells if leftovers.isdisjoint(cell.metadata.tags)]
        source = next((cell.source for cell in notebook.cells if "parameters" in cell.metadata.tags), "")
        return notebook, assignments(source)
    except (OSError, ValueError, SyntaxError, AttributeError, nbformat.ValidationError) as error:
        raise SettingError(f"Cannot read the notebook {path}: {str(error).splitlines()[0]}") from error


def _defaults(declared: Mapping[str, ast.expr], injected: Mapping[str, Any], path: Path) -> dict[str, Any]:
    defaults = {}
    for name, expression in declared.items():
        try:
            defaults[name] = ast.literal_eval(expression)
        except ValueError:
            used = [node.id for node in ast.walk(expression) if isinstance(node, ast.Name)]
            if name not in injected and (stale := next((key for key in used if key in injected), None)):
                raise SettingError(
                    f"{path.name} computes {name} from {stale} inside its parameters cell, where the new "
                    f"{stale} cannot reach it. Move that line to the next cell."
                ) from None
    return defaults
