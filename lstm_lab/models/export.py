"""A network with its text processing, as a SavedModel that needs only TensorFlow."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lstm_lab.errors import StorageError
from lstm_lab.runtime import load_keras, load_tensorflow
from lstm_lab.storage import PARTIAL_PREFIX
from lstm_lab.text import Vectorizer

_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def check_target(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / "saved_model.pb").exists() or {path.name for path in folder.iterdir()} - _PARTS:
        raise StorageError(f"{folder} holds something other than an export. Choose a new or empty folder.")
    if not overwrite:
        raise StorageError(
            f"{folder} already holds an export. Choose another folder, or pass --overwrite (overwrite=True)."
        )


def write_export(
    folder: Path, network: Any, vectorizer: Vectorizer, labels: list[str], width: int | None, overwrite: bool
) -> None:
    """`width` is the fixed padded width of a network that reads its padding."""
    check_target(folder, overwrite)
    tf, folder = load_tensorflow(), folder.resolve()

    def serve(texts: Any) -> dict[str, Any]:
        # One more text keeps an empty batch from having no steps.
        ids = vectorizer.ragged_ids(tf.concat([texts, [""]], 0)).to_tensor(shape=[None, width])
        scores = network(ids, training=False)[:-1]
        probabilities = tf.concat([1 - scores, scores], 1) if scores.shape[-1] == 1 else scores
        return {
            "probabilities": probabilities,
            "prediction": tf.gather(labels, tf.argmax(probabilities, 1)),
            "confidence": tf.reduce_max(probabilities, 1),
        }

    archive = load_keras().export.ExportArchive()
    archive.track(network)
    archive.track(vectorizer.table)
    texts = tf.TensorSpec([None], tf.string, name="texts")
    archive.add_endpoint("serve", tf.function(serve, [texts], autograph=False), [texts])
    archive.add_endpoint("labels", tf.function(lambda: tf.constant(labels), [], autograph=False), [])
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=folder.parent))
        try:
            # TensorFlow takes every path for UTF-8, which the target's may not be.
            with tempfile.TemporaryDirectory() as plain, _without_info_messages(tf.get_logger()):
                archive.write_out(str(Path(plain, "new")), verbose=False)
                shutil.move(Path(plain, "new"), scratch / "new")
            if folder.exists():
                folder.rename(scratch / "old")
            (scratch / "new").rename(folder)
        finally:
            shutil.rmtree(scratch)
    except (OSError, tf.errors.OpError) as error:
        raise StorageError(f"Cannot write {folder}: {str(error).splitlines()[0]}") from error


@contextmanager
def _without_info_messages(logger: logging.Logger) -> Iterator[None]:
    """They would name the temporary folder."""
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)
