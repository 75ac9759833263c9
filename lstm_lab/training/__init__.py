"""Batches, the two ways to compute them, the loop over epochs, and its checkpoints."""
