"""Working memory that is reused from one batch to the next."""

from collections.abc import Hashable
from math import prod

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]

_CACHE_LINE = 64
_HEADROOM = 1.25  # so that a slightly longer batch does not allocate again


def aligned(shape: tuple[int, ...]) -> Floats:
    """An uninitialised array that starts on a cache line, so no vector load straddles two."""
    size = prod(shape)
    raw = np.empty(size + _CACHE_LINE // 4, np.float32)
    skip = -raw.__array_interface__["data"][0] % _CACHE_LINE // 4
    return raw[skip : skip + size].reshape(shape)


def on_cache_line(array: np.ndarray) -> np.ndarray:
    """An array of 32-bit values, copied only if it is not already laid out as `aligned` would."""
    if array.flags.c_contiguous and array.__array_interface__["data"][0] % _CACHE_LINE == 0:
        return array
    copy = aligned(array.shape).view(array.dtype)
    copy[...] = array
    return copy


class Buffers:
    """Named arrays for one thread at a time. Asking for a name again hands out the same memory."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, Floats] = {}

    def empty(self, name: Hashable, *shape: int) -> Floats:
        size = prod(shape)
        array = self._arrays.get(name)
        if array is None or len(array) < size:
            array = self._arrays[name] = aligned((int(size * _HEADROOM),))
        return array[:size].reshape(shape)

    def zeros(self, name: Hashable, *shape: int) -> Floats:
        array = self.empty(name, *shape)
        array.fill(0.0)
        return array
