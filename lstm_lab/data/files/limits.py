"""The largest inputs that are accepted."""

from lstm_lab.errors import DataError

TRAINING_BYTES = 2 * 10**9
TEXT_CHARACTERS = 1_000_000
CLASSES = 1_000
JSON_DEPTH, JSON_KEYS = 100, 2_000


def check_training_size(name: str, size: int) -> None:
    if size > TRAINING_BYTES:
        raise DataError(f"{name} has {size / 1e9:.2f} GB; the limit for labelled data is 2 GB. Use a sample.")


def check_unpacked_size(name: str, size: int) -> None:
    if size > TRAINING_BYTES:
        raise DataError(f"{name} unpacks to more than 2 GB, which is the limit. Unpack it, and use a part.")


def too_deep(subject: str) -> DataError:
    return DataError(f"{subject} nests lists or objects more than {JSON_DEPTH} deep, which is the limit.")
