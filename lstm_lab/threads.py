"""Spreads numbered tasks over the thread budget."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from lstm_lab import runtime


@cache
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(size, thread_name_prefix="lstm-lab")


def run_all(task: Callable[[int, int], None], count: int, most_threads: int | None = None) -> None:
    """Call task(index, worker) for each index below `count`. The calling thread is worker 0."""
    waiting = deque(range(count))

    def work(worker: int) -> None:
        while True:
            try:
                index = waiting.popleft()
            except IndexError:
                return
            task(index, worker)

    threads = runtime.threads()
    futures = [
        _pool(threads - 1, os.getpid()).submit(work, worker)
        for worker in range(1, min(threads, most_threads or count))
    ]
    try:
        work(0)
    finally:
        waiting.clear()  # after Ctrl-C or an error, start nothing more
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
