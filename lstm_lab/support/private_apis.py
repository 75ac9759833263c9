"""Every use of a library's private names. The upper bounds in pyproject.toml keep them valid.

Raise a bound only after the tests have passed on the new version.
"""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

NUMBA_WITHOUT_REFERENCE_COUNTS = {"_nrt": False}
_seeding = threading.RLock()


@contextmanager
def keras_seeds(seed: int) -> Iterator[None]:
    """Each initialiser and dropout that this thread makes in here gets its own seed, derived from `seed`.

    Keras would draw them from Python's global generator, which any other thread may move, and offers no
    other way to reach the layers of a user's `build` function.
    """
    from keras.src.random import seed_generator

    own, thread = random.Random(seed), threading.get_ident()

    def randint(low: int, high: int) -> int:
        return (own if threading.get_ident() == thread else random).randint(low, high)

    with _seeding, _replaced(seed_generator, python_random=SimpleNamespace(randint=randint)):
        yield


def all_layers(layer: Any) -> list[Any]:
    """A layer and those inside it. Keras lists the parts of a model, but not those of a user's own layer."""
    return layer._flatten_layers()


def unchecked(traced: Any) -> Callable[[list[Any]], list[Any]]:
    """A concrete function as one from tensors to read-only arrays, on the calling thread.

    TensorFlow's checks, or handing the work to its other threads, take longer than a small graph does.
    """
    import numpy as np
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.eager.context import context

    state, name, captured, count = context(), traced.name, traced.captured_inputs, len(traced.outputs)
    config = state.function_call_options.config_proto_serialized
    options = "executor_type", "SINGLE_THREADED_EXECUTOR", "config_proto", config

    def call(tensors: list[Any], _registered: Any = traced) -> list[Any]:
        results = pywrap_tfe.TFE_Py_Execute(state._handle, "", name, tensors + captured, options, count)
        return [np.asarray(result) for result in results or ()]

    return call


@contextmanager
def impatient_downloads(timeout: tuple[float, float]) -> Iterator[None]:
    """Left alone, tensorflow-datasets retries for minutes, never times out, and may ask cloud storage."""
    from tensorflow_datasets.core.download import downloader
    from tensorflow_datasets.core.utils import gcs_utils

    with (
        _replaced(downloader, MAX_RETRIES=0, _open_url=partial(downloader._open_url, timeout=timeout)),
        _replaced(gcs_utils, _is_gcs_disabled=True),
    ):
        yield


@contextmanager
def _replaced(module: Any, **names: Any) -> Iterator[None]:
    before = {name: getattr(module, name) for name in names}
    vars(module).update(names)
    try:
        yield
    finally:
        vars(module).update(before)
