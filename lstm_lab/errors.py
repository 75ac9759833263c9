"""Errors whose message is meant for the user, so commands show them without a traceback."""


class LabError(Exception):
    """Base of the errors that lstm_lab raises on purpose."""


class DataError(LabError, ValueError):
    """Data is missing or cannot be used as given."""


class NothingToLearn(DataError):
    """Cleaning leaves every text empty."""


class SettingError(LabError, ValueError):
    """A setting or parameter has no meaning."""


class StorageError(LabError, OSError):
    """A saved model or run cannot be read or written."""


class TrainingDiverged(LabError, ArithmeticError):
    """The loss stopped being a finite number."""
