"""The `lstm-lab` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from lstm_lab import __version__
from lstm_lab.cli.own_data import COMMANDS, Pairs
from lstm_lab.errors import LabError

INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143  # as a shell reports Ctrl-C, `| head` and `kill`

app = App(
    name="lstm-lab",
    help="Recurrent text classifiers, in notebooks that run on a laptop.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
)
for command in COMMANDS:
    app.command(command)


@app.command
def run(
    *notebooks: str,
    full: bool = False,
    parameter: Pairs = None,
    out: Path | None = None,
) -> int:
    """Run notebooks, and keep each beside its figures and results.

    Parameters
    ----------
    notebooks
        Prefixes, such as 03, or paths. All of the project's notebooks by default.
    full
        Run the published experiments, not the quick ones.
    parameter
        NAME VALUE: set a parameter of the notebooks that have it. May be repeated.
    out
        The output folder; ./outputs by default.
    """
    from lstm_lab.cli.planning import run_notebooks

    return run_notebooks(notebooks, dict(parameter or []), full=full, out=out)


@app.command
def notebooks(folder: Path = Path("notebooks"), /, *, overwrite: bool = False) -> None:
    """Copy the project's notebooks into a folder, to edit them.

    Parameters
    ----------
    folder
        Where the copies go.
    overwrite
        Also replace copies that have been changed.
    """
    from lstm_lab.cli.packaged import copy_notebooks
    from lstm_lab.support.messages import announce

    print(*copy_notebooks(folder, overwrite), sep="\n")
    announce("Open them with `jupyter lab`, or run one by its path with `lstm-lab run`.")


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours alone
        # The libraries make a million objects that never die. Searching them for garbage, over and over
        # and again at exit, would take a quarter of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # so that unfinished files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return app(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail too
        return PIPE_CLOSED
    except (LabError, CycloptsError, OSError) as error:
        lines = str(error).splitlines()
        if isinstance(error, MissingArgumentError) and error.command_chain:
            lines.append(f"`lstm-lab {error.command_chain[0]} --help` says what it takes.")
        print("lstm-lab:", *lines, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
