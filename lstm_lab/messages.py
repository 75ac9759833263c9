"""Tells the user what is happening, apart from the results on standard output."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches


def announce(*sentences: str) -> None:
    stream = sys.stdout if in_notebook() else sys.stderr  # Jupyter shows standard error in alarming red
    for sentence in sentences:
        print(sentence, file=stream, flush=True)


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), known, 1, 0.7))
