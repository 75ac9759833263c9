"""Compiles the kernels once per install."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types

from lstm_lab.engine.lanes import LANES
from lstm_lab.support.private_apis import NUMBA_WITHOUT_REFERENCE_COUNTS

Matrix = types.float32[:, :]  # any strides, so slices and transposes need no copy and no second compile
Panels = types.float32[:, :, :]

# Numba checks only a kernel's own file for changes, not the files of the kernels that it calls.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]

# Kernels allocate nothing, so reference counting would only cost atomic operations.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS |= NUMBA_WITHOUT_REFERENCE_COUNTS
_INLINE_OPTIONS: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the interpreter's lock, and keep it on disk."""
    signature = [argument_types] if argument_types else None

    def compile_kernel(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{LANES}_{_SOURCE_DIGEST}"
        try:
            return numba.njit(signature, cache=True, **_OPTIONS)(function)
        except RuntimeError:  # no folder is writable: compile in each process
            return numba.njit(signature, **_OPTIONS)(function)

    return compile_kernel


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, into its callers."""
    return numba.njit(**_INLINE_OPTIONS)(function)
