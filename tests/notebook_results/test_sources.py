"""The notebooks as they are stored. Nothing here runs one."""

import ast
from pathlib import Path

import nbformat
import pytest

from lstm_lab.notebook import DEFAULTS, assignments

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def notebook(path):
    return nbformat.read(path, as_version=4)


@pytest.fixture
def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebooks_are_found():
    assert {"01", "02", "03", "04", "05", "06", "07"} <= {path.name[:2] for path in NOTEBOOKS}


def test_it_is_valid_and_stores_no_outputs(notebook, code):
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.outputs or cell.execution_count for cell in code)


def test_the_first_code_cell_alone_holds_parameters_and_they_are_plain_literals(code):
    assert [cell for cell in code if "parameters" in cell.metadata.get("tags", [])] == code[:1]
    values = {name: ast.literal_eval(value) for name, value in assignments(code[0].source).items()}
    assert len(values) == len(ast.parse(code[0].source).body)
    assert {"size", "dataset", "output_dir"} <= set(values)
    # Any other default would give the plain run's folder a suffix.
    assert values == {name: (DEFAULTS | {"force": False}).get(name) for name in values}
    assert all(line.count("=") == 1 for line in code[0].source.splitlines())  # more confuse papermill


def test_every_parameter_is_used_and_never_assigned_again(code):
    names = [
        node for cell in code[1:] for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Name)
    ]
    parameters = set(assignments(code[0].source)) - {"output_dir"}
    assert parameters <= {name.id for name in names if isinstance(name.ctx, ast.Load)}
    assert not parameters & {name.id for name in names if isinstance(name.ctx, ast.Store)}


def test_it_writes_to_the_folder_of_its_own_name(path, code):
    assert f'start("{path.stem}", globals())' in code[1].source


def test_one_that_compares_models_takes_seeds_and_ends_by_raising_failures(code):
    compares = any("lab.compare(" in cell.source for cell in code)
    assert not compares or {"epochs", "seeds", "force"} <= set(assignments(code[0].source))
    assert not compares or code[-1].source.endswith(".raise_failures()")


def test_it_is_short_and_ends_with_three_timed_exercises(notebook, code):
    assert len(code) <= 15
    assert sum(bool(line.strip()) for cell in code for line in cell.source.splitlines()) < 80
    _, exercises = notebook.cells[-1].source.split("## Exercises")
    items = [line for line in exercises.splitlines() if line[:1].isdigit() and line[1:5] == ". **"]
    assert len(items) == 3
    assert all("minute" in item or "second" in item for item in items)
