"""Hashes that change whenever a result could: of settings, of users' code, and of this package's."""

import copyreg
import dis
import hashlib
import json
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata, util
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import lstm_lab

PACKAGE = Path(lstm_lab.__file__).parent
# These choose or show runs and compute none. What they choose is hashed as data, settings or users' code.
NOT_COMPUTING = {"cli", "data", "notebook", "reporting", "studies", "tasks"}
LIBRARIES = ("keras", "llvmlite", "numba", "numpy", "pandas", "scikit-learn", "scipy", "tensorflow")
_LISTED_MODULES = {*LIBRARIES, "sklearn", "lstm_lab", *sys.stdlib_module_names}
_LIBRARY_FOLDERS = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]


@cache
def code_identity() -> dict[str, str]:
    """Versions of Python and of the numerical libraries, and a hash of the package's computing modules."""
    paths = sorted((path.relative_to(PACKAGE).as_posix(), path) for path in PACKAGE.rglob("*.py"))
    sources = [(name, path.read_text(encoding="utf-8")) for name, path in paths if _computes(path)]
    return {
        "python": "{}.{}".format(*sys.version_info),
        "lstm-lab": lstm_lab.__version__,
        "lstm-lab source": digest(sources),
        **{name: metadata.version(name) for name in LIBRARIES},
    }


def describe(value: Any) -> Any:
    """Everything about `value` that could change a result, as JSON that is the same in every process.

    Users' functions and classes count by their compiled code, so one from a notebook cell needs no
    source file, and by all that the code refers to. Installed libraries count by name and version.
    Raises TypeError for a thing that keeps its state out of reach, such as an open file.
    """
    return _Describer().describe(value)


class _Describer:
    def __init__(self) -> None:
        self.visiting: list[int] = []
        self.definitions: list[Any] = []

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float):
            return value
        if isinstance(value, str | PurePath):
            return _with_file_state(str(value))
        if id(value) in self.visiting:
            return ["cycle", self.visiting.index(id(value))]
        if isinstance(value, FunctionType | type | ModuleType):
            if value in self.definitions:
                return ["as before", self.definitions.index(value)]
            self.definitions.append(value)
        self.visiting.append(id(value))
        description = self._compound(value)
        self.visiting.pop()
        return description

    def _compound(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *map(self.describe, value)]
        if kind in (set, frozenset):
            return ["set", *sorted(digest(describe(member)) for member in value)]
        if kind is dict or kind.__name__ == "mappingproxy":
            return ["dict", *([self.describe(key), self.describe(item)] for key, item in value.items())]
        if isinstance(value, bytes | bytearray):
            return ["bytes", hashlib.sha256(value).hexdigest()]
        if isinstance(value, np.ndarray):
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return ["array", str(value.dtype), value.shape, self.describe(content)]
        if isinstance(value, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(value)
            return ["table", self.describe([frame.index.tolist(), list(frame), frame.to_numpy()])]
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_names, value.co_varnames
            return self.describe([value.co_code, value.co_exceptiontable, value.co_consts, shape])
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            if _is_library(sys.modules.get(value.__module__)):
                return _library_name(value.__module__, value.__qualname__)
            return ["class", self.describe(value.__bases__), self._members(vars(value))]
        if isinstance(value, ModuleType):
            return _library_name(value.__name__) if _is_library(value) else self._members(vars(value))
        if isinstance(value, property):
            return self.describe([value.fget, value.fset])
        if kind.__name__ == "cached_property":
            return self.describe(value.func)
        if callable(value) and hasattr(value, "__wrapped__"):  # staticmethod, cache, tf.function and the like
            return [self.describe(kind), self.describe(value.__wrapped__)]
        if isinstance(value, classmethod):
            return self.describe(value.__func__)
        if isinstance(value, BaseEstimator):
            state = {name: item for name, item in sorted(vars(value).items()) if name != "verbose"}
            encoder = value.encoder_checksum() if hasattr(value, "encoder_checksum") else None
            return [self.describe(kind), self.describe(state), encoder]
        return self._reduced(value)

    def _function(self, function: FunctionType) -> Any:
        code = function.__code__
        closure = self.describe([cell.cell_contents for cell in function.__closure__ or ()])
        home = sys.modules.get(function.__globals__.get("__name__", ""))
        if home is not None and vars(home) is function.__globals__ and _is_library(home):
            made_by_a_call = "<locals>" in code.co_qualname  # a decorator's wrapper, say
            name = _library_name(home.__name__, code.co_qualname, code.co_firstlineno)
            return [name, closure, self.describe(function.__defaults__)] if made_by_a_call else name
        own = [code, function.__defaults__, function.__kwdefaults__, vars(function)]
        return ["function", self.describe(own), closure, self.describe(_referred_to(function))]

    def _members(self, namespace: Mapping[str, Any]) -> Any:
        """A class's or module's own names, less Python's bookkeeping."""
        kept = {
            name: member
            for name, member in sorted(namespace.items())
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return self.describe(kept)

    def _reduced(self, value: Any) -> Any:
        """Any other object, by the recipe that `copy` would rebuild it from."""
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            return _library_name(getattr(value, "__module__", None) or "builtins", recipe)
        return self.describe([list(part) if isinstance(part, Iterator) else part for part in recipe])


def _referred_to(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads and the modules that it imports, its inner functions included."""
    found: dict[str, Any] = {}
    blocks = [function.__code__]
    for code in blocks:
        blocks.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                found[step.argval] = function.__globals__[step.argval]
            elif step.opname == "IMPORT_NAME":
                level, names = steps[index - 2].argval, steps[index - 1].argval
                found[f"import {len(found)}"] = _imported(function, step.argval, names, level)
    return found


def _imported(function: FunctionType, module: str, names: tuple[str, ...] | None, level: int) -> Any:
    top = module.partition(".")[0]
    if level == 0 and top != "lstm_lab":
        # A library is not imported just to be named: it may be TensorFlow.
        if top in _LISTED_MODULES or (spec := util.find_spec(top)) is None:
            return module
        if _in_library(spec.origin or next(iter(spec.submodule_search_locations or ()), "")):
            return _library_name(module)
    elif level == 0 and module != top and module.split(".")[1] not in NOT_COMPUTING:
        return module
    imported = __import__(module, function.__globals__, None, names or (), level)
    return [getattr(imported, name) for name in names] if names else imported


def _with_file_state(text: str) -> Any:
    """A setting that names a file also stands for what the file holds."""
    try:
        path = Path(text).expanduser()
        state = path.stat() if len(text) < 1024 and path.is_file() else None
    except (OSError, RuntimeError):  # no valid path, or no such user's home
        state = None
    return ["file", text, state.st_size, state.st_mtime_ns] if state else text


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ in ("__main__", "__mp_main__"):
        return False
    location = getattr(module, "__file__", None)
    return _in_library(location) if location else module.__name__.partition(".")[0] in _LISTED_MODULES


def _in_library(location: str) -> bool:
    path = Path(location)
    if path.is_relative_to(PACKAGE):
        return _computes(path)
    return any(path.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


def _computes(path: Path) -> bool:
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py") not in NOT_COMPUTING


def _library_name(module: str, *name: Any) -> list[Any]:
    top = module.partition(".")[0]
    return [module, *name, [] if top in _LISTED_MODULES else _versions(top)]


@cache
def _versions(top_module: str) -> list[str]:
    return sorted(map(metadata.version, metadata.packages_distributions().get(top_module, [])))
