"""The CPU engine: Numba kernels that compute recurrent layers without their padding.

stack.py is the way in, and docs/engine.md the guide.
"""

SMALLEST_SQUARE = 1e-30  # of a gradient's length: an adversary leaves a row without one where it is
