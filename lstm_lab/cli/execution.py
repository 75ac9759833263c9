"""Execute one notebook through papermill, in this environment's kernel."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import CellExecutionError, DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.exceptions import PapermillExecutionError
from papermill.execute import raise_for_execution_errors

from lstm_lab.cli.terminal_bar import LiveBar
from lstm_lab.notebook import FOLDER_VARIABLE
from lstm_lab.support.storage import atomic_file

GRACE_SECONDS = 5  # how long an interrupted cell may take to stop before its kernel is killed


def execute(notebook: nbformat.NotebookNode, target: Path) -> str | None:
    """Run in the caller's folder, saving to `target` after each cell. Returns its error, if any."""
    notebook.metadata.pop("widgets", None)
    record = _Record(notebook, target)
    record.notebook_start()
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # or ipykernel's debugger may print advice
    environment = {**os.environ, FOLDER_VARIABLE: str(target.parent)}
    with closing(LiveBar(target.stem, len(notebook.cells))) as bar:
        client = _Client(record, bar)
        # A kernel's death is recorded in its cell.
        with client.stopping_on_ctrl_c(), suppress(DeadKernelError), client.kernel_log() as log:
            client.execute(env=environment, stdout=subprocess.DEVNULL, stderr=log, cleanup_kc=True)
    record.notebook_complete()
    failure = None
    try:
        raise_for_execution_errors(notebook, None)  # also marks the failed cell
    except PapermillExecutionError as error:
        failure = ": ".join([error.ename, *error.evalue.strip().splitlines()[:1]])
        record.save()
    if client.interrupted:
        print(f"{target.stem}: interrupted; what had run is in {target}", file=sys.stderr)
        raise KeyboardInterrupt
    return failure


class _Record(NotebookExecutionManager):
    def __init__(self, notebook: nbformat.NotebookNode, target: Path) -> None:
        super().__init__(notebook, progress_bar=False)
        self.target = target

    def save(self) -> None:
        with atomic_file(self.target) as scratch:
            scratch.write_text(nbformat.writes(self.nb) + "\n", encoding="utf-8")
        self.last_save_time = self.now()


class _Client(PapermillNotebookClient):
    def __init__(self, record: _Record, bar: LiveBar) -> None:
        # With no folders to search, "python3" can only mean the interpreter that runs this command.
        self.kernel: Any = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport_encryption="auto",
        )
        # Heavy output is still arriving long after its cell has ended, hence the patient timeout.
        super().__init__(record, km=self.kernel, store_widget_state=False, iopub_timeout=600)
        self.bar = bar
        self.interrupted = False
        self.in_cell = False
        self.died = False

    def execute_cell(self, cell: nbformat.NotebookNode, index: int) -> None:
        self.bar.begin_cell(index)
        if self.interrupted and cell.cell_type == "code":
            _fail(cell, "KeyboardInterrupt", "")
        self.in_cell = True
        try:
            super().execute_cell(cell, index)
        except DeadKernelError:
            self.died = True
            _fail(cell, "DeadKernelError", "The kernel died. Running out of memory is the usual cause.")
        finally:
            self.in_cell = False

    def process_message(self, message: dict[str, Any], *arguments: Any) -> nbformat.NotebookNode | None:
        return None if self.bar.absorb(message) else super().process_message(message, *arguments)

    @contextmanager
    def kernel_log(self) -> Iterator[IO[str]]:
        """Shown only if the kernel fails. A sound one can print a traceback too, as its sockets close."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            failed = True
            try:
                yield log
                failed = self.died and not self.interrupted
            finally:
                if failed:
                    log.seek(0)
                    sys.stderr.write(log.read())

    @contextmanager
    def stopping_on_ctrl_c(self) -> Iterator[None]:
        """Pass Ctrl-C on to the running cell, which then ends like any failed cell."""
        loop = ensure_event_loop(prefer_selector_loop=True)  # ZeroMQ cannot use Windows's default loop

        def tell_running_cell(action: Callable[[], Coroutine[Any, Any, None]]) -> None:
            if self.in_cell:
                loop.create_task(action())

        def stop() -> None:
            tell_running_cell(self.kernel.interrupt_kernel)
            loop.call_later(GRACE_SECONDS, tell_running_cell, lambda: self.kernel.provisioner.kill())

        def on_ctrl_c(*_: object) -> None:
            self.interrupted = True
            loop.call_soon_threadsafe(stop)

        previous = signal.signal(signal.SIGINT, on_ctrl_c)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)


def _fail(cell: nbformat.NotebookNode, name: str, message: str) -> NoReturn:
    """End a cell with an error that the kernel itself cannot report."""
    line = f"{name}: {message}"
    cell.outputs.append(nbformat.v4.new_output("error", ename=name, evalue=message, traceback=[line]))
    raise CellExecutionError(line, name, message)
