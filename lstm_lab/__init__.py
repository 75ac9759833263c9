"""Recurrent text classifiers that train quickly on a CPU.

Names load on first use, so importing the package does not import TensorFlow.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_MODULES = {
    "notebook": "notebook",
    "plot": "reporting.plot",
    "studies": "studies",
}
_HOMES = {
    "Corpus": "data",
    "load": "data",
    "Vectorizer": "text",
    "TextClassifier": "classifier",
    "BaselineClassifier": "baseline",
    "inspect": "tasks.inspection",
    "train": "tasks.training",
    "evaluate": "tasks.using",
    "predict": "tasks.using",
    "export": "tasks.using",
    "load_model": "tasks.using",
    "tfidf_baseline": "models.baseline",
    "gradient_reach": "evaluation.reach",
    "set_threads": "runtime",
    "compare": "experiments",
    "grid": "experiments",
    "list_runs": "experiments",
    "load_run": "experiments",
    "clear_runs": "experiments",
    "Run": "experiments",
    "Runs": "experiments",
    "TrialsFailed": "experiments",
}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
