"""Tells the user what is happening, apart from the results on standard output."""

import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from html import escape

from lstm_lab.errors import in_python_terms

STATUS = {"lstm_lab": {"status": True}}  # the metadata of a notebook output that reports progress


def announce(*sentences: str) -> None:
    for sentence in sentences:
        # Jupyter would show standard error in alarming red.
        if in_notebook():
            NotebookLine().write(in_python_terms(sentence))
        else:
            print(sentence, file=sys.stderr, flush=True)


class NotebookLine:
    """A stream whose last line replaces one notebook output, so a saved notebook keeps no redraws."""

    encoding = "utf-8"
    picture: Callable[[], str] | None = None  # HTML to show below the line

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, metadata=STATUS, display_id=True)

    def write(self, text: str) -> None:
        if text.strip():
            shown = {"text/plain": text.strip()}
            if self.picture:
                line = f'<pre class="tex2jax_ignore mathjax_ignore">{escape(text.strip())}</pre>'
                shown["text/html"] = line + self.picture()
            self._output.update(shown, raw=True, metadata=STATUS)

    def flush(self) -> None:
        pass


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def someone_is_watching() -> bool:
    """Whether this cell was run from a page. papermill and nbmake say that they cannot take input."""
    request = sys.modules["IPython"].get_ipython().kernel.get_parent() if in_notebook() else {}
    return bool(request.get("content", {}).get("allow_stdin"))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), known, 1, 0.7))
