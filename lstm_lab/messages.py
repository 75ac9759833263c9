"""Tells the user what is happening, apart from the results on standard output."""

import sys


def announce(*sentences: str) -> None:
    for sentence in sentences:
        print(sentence, file=sys.stderr, flush=True)
