"""Architectures, the Keras networks built from them, and the baselines that they must beat."""
