"""The largest inputs that are accepted."""

TRAINING_BYTES = 2 * 10**9
TEXT_CHARACTERS = 1_000_000
CLASSES = 1_000
