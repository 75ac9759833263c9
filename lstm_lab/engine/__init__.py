"""The CPU engine: Numba kernels that compute a network of stock Keras layers without its padding.

bridge.py is the way in, and docs/engine.md the guide.
"""

SMALLEST_SQUARE = 1e-30  # of a gradient's length: an adversary leaves a row without one where it is
