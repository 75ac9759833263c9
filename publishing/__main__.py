"""python -m publishing [NOTEBOOK…]: run notebooks at the full size, and publish what they give."""

import sys
import tempfile
from pathlib import Path

import cyclopts

from lstm_lab import cli
from lstm_lab.cli.packaged import own_notebooks
from lstm_lab.data.locations import cache_folder, data_folder
from lstm_lab.notebook import output_folder, plain_parameters
from publishing import REFERENCE
from publishing.outputs import publish
from publishing.tables import refresh_pages

_PARAMETERS = {"03_optimizer_grid": {"playoff": "3"}}


def main(*notebooks: str) -> None:
    """Refresh outputs/reference/ for these prefixes, or for all. Stored runs are reused."""
    chosen = [path.stem for path in own_notebooks() if path.name.startswith(notebooks or "")]
    if not chosen:
        sys.exit(f"No notebook's name starts with {' or '.join(notebooks)}.")
    for name in chosen:
        parameters = {"size": "full", **_PARAMETERS.get(name, {})}
        if status := cli.main(
            ["run", name, *(word for pair in parameters.items() for word in ("-p", *pair))]
        ):
            sys.exit(status)
        folder = output_folder(name, plain_parameters(parameters))
        publish(folder / f"{name}.ipynb", REFERENCE / name, _neutral_names(folder.parent))
    refresh_pages()


def _neutral_names(outputs: Path) -> dict[Path, str]:
    """What a published notebook says in place of each of this machine's folders."""
    return {
        outputs.absolute(): "outputs",
        data_folder(): "data",
        cache_folder(): "cache",
        Path(sys.prefix): ".venv",
        Path.cwd(): ".",
        Path(tempfile.gettempdir()): "tmp",
        Path.home(): "~",
    }


if __name__ == "__main__":
    cyclopts.run(main)
