"""A live bar with time left, in a terminal or a notebook."""

import sys
import threading
from typing import Any

from tqdm import tqdm

from lstm_lab.support.messages import NotebookLine, in_notebook

_LAYOUT = "{desc} |{bar:20}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]"


class Bar(tqdm):
    """tqdm's own lock is a semaphore, which Python 3.14 reports as leaked by a kernel."""


Bar.set_lock(threading.RLock())


def live_bar(title: str | None, total: int, done: int = 0) -> Any:
    """A tqdm bar with time left, in a terminal or a notebook. Logs and pipes get none."""
    stream: Any = NotebookLine() if title and in_notebook() else sys.stderr
    bar = Bar(
        desc=title,
        total=total,
        initial=done,
        file=stream,
        disable=None if title else True,
        leave=False,
        bar_format=_LAYOUT,
        mininterval=0.5,
        smoothing=0.1,
        dynamic_ncols=stream is sys.stderr,
    )
    bar.line = stream
    return bar


def end_bar(bar: Any, summary: str) -> None:
    if isinstance(bar.line, NotebookLine):
        bar.line.picture = None
    bar.close()
    print(summary, file=bar.line, flush=True)
