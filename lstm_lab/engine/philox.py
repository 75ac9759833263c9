"""The dropout mask that Keras on TensorFlow draws from a seed, without the cost of a call into TensorFlow.

The generator is Philox 4x32 with ten rounds (Salmon et al. 2011), which enciphers a counter.
"""

from typing import Any

import numpy as np
from numba import uint32, uint64

from lstm_lab.engine.buffers import Floats
from lstm_lab.engine.jit import inline, kernel

_SCRAMBLING_KEY = 0x3EC8F720, 0x02461E29  # TensorFlow first enciphers the seed with this
_FRACTION = 2**23  # and makes a number below 1 from the low bits


def draw_mask(first: int, second: int, rate: float, out: Floats) -> None:
    """Fill a contiguous array with 0 and 1 / (1 - rate), from the two numbers of a seed generator's state."""
    flat = out.reshape(-1)
    whole = flat if len(flat) % 4 == 0 else np.empty(len(flat) + 4, np.float32)
    _draw(
        first % (2**31 - 2),
        second % (2**31 - 2),
        np.float32(rate),
        np.float32(1) / np.float32(1 - rate),
        whole,
    )
    if whole is not flat:
        flat[:] = whole[:-4]


@inline
def _encipher(a: Any, b: Any, c: Any, d: Any, low: Any, high: Any) -> Any:
    for _ in range(10):
        p, q = uint64(a) * uint64(0xD2511F53), uint64(c) * uint64(0xCD9E8D57)
        a, b, c, d = (
            uint32(q >> uint64(32) ^ b ^ low),
            uint32(q),
            uint32(p >> uint64(32) ^ d ^ high),
            uint32(p),
        )
        low, high = uint32(low + uint32(0x9E3779B9)), uint32(high + uint32(0xBB67AE85))
    return a, b, c, d


@kernel()
def _draw(first: int, second: int, rate: float, kept: float, out: Floats) -> None:
    zero, key = uint32(0), _SCRAMBLING_KEY
    low, high, c, d = _encipher(uint32(first), zero, uint32(second), zero, uint32(key[0]), uint32(key[1]))
    least, bits, nothing = uint32(np.ceil(rate * _FRACTION)), uint32(_FRACTION - 1), np.float32(0)
    for block in range(len(out) // 4):
        w, x, y, z = _encipher(uint32(block), zero, c, d, low, high)
        out[4 * block] = kept if w & bits >= least else nothing
        out[4 * block + 1] = kept if x & bits >= least else nothing
        out[4 * block + 2] = kept if y & bits >= least else nothing
        out[4 * block + 3] = kept if z & bits >= least else nothing
