"""Errors whose message is meant for the user, so commands show them without a traceback."""

import re

_OPTIONS = "text|label|group|encoding|sheet|validation|test|unlabelled|preset|report|out|seed|top"
_BOTH_WAYS = re.compile(r"(?:--[a-z-]+|-p)(?: \w+){0,2} \((\w+=[^()]*?)(?: in Python)?\)")
_OPTION = re.compile(rf"(?<= )--({_OPTIONS})\b(?: (answer|utf-8)\b)?")


def in_python_terms(message: str) -> str:
    """Messages name a command's options. In a notebook those are keywords."""
    message = _BOTH_WAYS.sub(r"\1", message)
    return _OPTION.sub(lambda found: f'{found[1]}="{found[2]}"' if found[2] else f"{found[1]}=", message)


class LabError(Exception):
    """Base of the errors that lstm_lab raises on purpose."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the traceback."""
        return [f"{type(self).__name__}: {in_python_terms(str(self))}"]


class DataError(LabError, ValueError):
    """Data is missing or cannot be used as given."""


class NothingToLearn(DataError):
    """Cleaning leaves every text empty."""


class DownloadFailed(DataError):
    """An encoder is not at hand, and cannot be fetched."""


class SettingError(LabError, ValueError):
    """A setting or parameter has no meaning."""


class StorageError(LabError, OSError):
    """A saved model or run cannot be read or written."""


class TrainingDiverged(LabError, ArithmeticError):
    """The loss stopped being a finite number."""
