"""The whole state of a training run after an epoch, in one file that is replaced atomically."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from lstm_lab.support.storage import atomic_file

FILE_NAME = "checkpoint.npz"


@dataclass
class Progress:
    """What a run knows beyond its variables."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)


@dataclass
class Checkpoint:
    """`key` stands for all that decides the run's result: a file with another key is not resumed."""

    folder: Path
    key: str
    variables: list[Any]  # weights, dropout generators and the optimizer's state

    def write(self, progress: Progress) -> None:
        header = {"key": self.key, "history": progress.history}
        values = [variable.numpy() for variable in self.variables]
        with atomic_file(self.folder / FILE_NAME) as scratch:
            np.savez(scratch, np.array(json.dumps(header)), *values, *progress.best_weights)

    def restore(self) -> Progress:
        """Set the variables from the file. One that is missing, damaged or another run's changes nothing."""
        try:
            with (self.folder / FILE_NAME).open("rb") as file, np.load(file) as archive:
                header, *arrays = (archive[name] for name in archive.files)
            header = json.loads(header.item())
        except (OSError, ValueError, EOFError, BadZipFile, NotImplementedError):
            return Progress()
        if header["key"] != self.key:
            return Progress()
        for variable, value in zip(self.variables, arrays, strict=False):
            variable.assign(value)
        return Progress(header["history"], arrays[len(self.variables) :])
