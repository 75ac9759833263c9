"""The CPU engine: Numba kernels that compute a network of stock Keras layers without its padding.

bridge.py is the way in, and docs/engine.md the guide.
"""
