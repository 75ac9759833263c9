"""The process's thread budget, and quiet imports of Keras and TensorFlow that respect it."""

import gc
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any

from lstm_lab.errors import SettingError
from lstm_lab.support.messages import announce, in_notebook

THREADS_VARIABLE = "LSTM_LAB_THREADS"
_loaded_by: set[int] = set()  # the process that loaded Keras


def threads() -> int:
    """The number of threads to compute on: LSTM_LAB_THREADS, or else the CPUs this process may use."""
    chosen = os.environ.get(THREADS_VARIABLE)
    if not chosen:
        return _usable_cpus()
    if not chosen.isdecimal() or int(chosen) < 1:
        raise SettingError(f"{THREADS_VARIABLE} must be a whole number from 1, not {chosen!r}.")
    return int(chosen)


def set_threads(count: int | None) -> None:
    """Compute on `count` threads, or on every usable CPU with None. Results do not depend on it.

    The engine follows at once. TensorFlow sizes its own pools when the first model is built.
    """
    if count is None:
        os.environ.pop(THREADS_VARIABLE, None)
    elif isinstance(count, Integral) and count >= 1:
        os.environ[THREADS_VARIABLE] = str(int(count))
    else:
        raise SettingError(f"The thread count must be a whole number from 1, not {count!r}.")


@cache
def _usable_cpus() -> int:
    from joblib import cpu_count  # follows CPU affinity and container quotas

    return cpu_count()


@cache
def load_keras() -> Any:
    """Import Keras without its back end's start-up chatter."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads()))
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(threads()))
    if in_notebook():
        announce("Loading TensorFlow. The first training after an install also compiles its kernels.")
    with _interrupts_deferred(), _native_stderr_held(), _garbage_left():
        import keras

        keras.ops.zeros(())  # the first operation looks for devices, and reports on that too
        _loaded_by.add(os.getpid())
    return keras


def load_tensorflow() -> Any:
    """Import TensorFlow as quietly as Keras."""
    load_keras()
    import tensorflow

    return tensorflow


def keras_is_running() -> bool:
    """Whether this very process has loaded Keras."""
    return os.getpid() in _loaded_by


def forked_from_keras() -> bool:
    """TensorFlow hangs in a forked child, which inherits its state but none of its threads."""
    return bool(_loaded_by) and not keras_is_running()


@cache
def has_gpu() -> bool:
    keras = load_keras()
    if keras.backend.backend() == "torch":
        return bool(sys.modules["torch"].cuda.is_available())
    return bool(keras.distribution.list_devices("gpu"))


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """An import that is cut short leaves Keras broken for as long as the process lives."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if received:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def _garbage_left() -> Iterator[None]:
    """The import makes a million objects that never die. Searching them meanwhile takes a second."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def _native_stderr_held() -> Iterator[None]:
    """Hold back what C++ libraries print before their log level applies; show it only on failure."""
    sys.stderr.flush()
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            original.write(held.read())
            raise
        finally:
            os.dup2(original.fileno(), 2)
