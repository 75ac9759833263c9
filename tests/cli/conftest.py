import pytest
from nbformat import v4, write

PARAMETERS = """\
size = "quick"  # size="full" is slower
output_dir = "outputs"
epochs: int | None = None
units = None
rate = None
shuffle = None
n_jobs = None
"""


@pytest.fixture(autouse=True)
def caller(tmp_path, monkeypatch):
    """An empty working folder."""
    folder = tmp_path / "a {caller}"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("LSTM_LAB_OUTPUT", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    return folder


@pytest.fixture
def write_notebook(tmp_path, monkeypatch):
    """Write a notebook with the usual first two cells into what the runner takes for the project's folder."""
    folder = tmp_path / "notebooks"
    folder.mkdir()
    monkeypatch.setattr("lstm_lab.cli.packaged.NOTEBOOKS", folder)

    def write_cells(name, *sources, parameters=PARAMETERS):
        cells = [
            v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
            v4.new_code_cell(f"from lstm_lab import notebook\nnb = notebook.start({name!r}, globals())"),
            *map(v4.new_code_cell, sources),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / f"{name}.ipynb")
        return folder / f"{name}.ipynb"

    return write_cells
