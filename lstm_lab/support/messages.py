"""Tells the user what is happening, apart from the results on standard output."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches

STATUS = {"lstm_lab": {"status": True}}  # the metadata of a notebook output that reports progress


def announce(*sentences: str) -> None:
    for sentence in sentences:
        # Jupyter would show standard error in alarming red.
        print(sentence, file=NotebookLine() if in_notebook() else sys.stderr, flush=True)


class NotebookLine:
    """A stream whose last line replaces one notebook output, so a saved notebook keeps no redraws."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, metadata=STATUS, display_id=True)

    def write(self, text: str) -> None:
        if text.strip():
            self._output.update({"text/plain": text.strip()}, raw=True, metadata=STATUS)

    def flush(self) -> None:
        pass


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), known, 1, 0.7))
