"""Turns models of formats 1 and 2 into today's description and arrays. Keras is not needed for that."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np

from lstm_lab.model.architecture import Architecture
from lstm_lab.model.kinds import Arrays, BaselineModel, Json, NetworkModel, OwnModel
from lstm_lab.model.linear_table import LinearTable
from lstm_lab.support import checks

WEIGHTS_BEFORE_3 = {"network": "network.keras", "baseline": "baseline.npz"}
_AS_FORMAT_1_TRAINED = {
    "rate_schedule": "constant",
    "epsilon": None,
    "clip_norm": None,
    "weight_averaging": False,
    "word_dropout": 0.0,
    "adversarial": 0.0,
    "vectors": "random",
    "self_training": 0.0,
    "ngram_shortcut": False,
}
_NEW_IN_FORMAT_3 = {"encoder": None, "distil": False}
_RECORDED = ("settings", "source", "automatic", "history", "best_epoch", "engine")
_KERAS_GROUPS = {"lstm": "lstm", "gru": "gru", "rnn": "simple_rnn"}


def migrated(old: Json, weights: bytes) -> tuple[Json, Any]:
    """The description, and the arrays or the archive, that format 3 would hold."""
    if old["kind"] == "network":
        old = (
            {"automatic": [], "shortcut_share": 0.0}
            | old
            | {"settings": _AS_FORMAT_1_TRAINED | _NEW_IN_FORMAT_3 | old["settings"]}
        )
    saved = old | {"record": {key: old[key] for key in _RECORDED if key in old}}
    if old["kind"] == "baseline":
        with np.load(BytesIO(weights), allow_pickle=False) as stored:
            table = LinearTable.of(stored["weights"], stored["idf"], stored["bias"])
        return _with(saved, BaselineModel.kind, len(table.bias)), table.arrays("terms")
    saved["text"] = old["settings"] | {"edition": 1}
    if old["settings"]["build"]:
        return _with(saved, OwnModel.kind, len(old["classes"]["values"])), weights
    arrays, shortcut = _unblended(old, weights)
    saved |= {"architecture": old["settings"], "shortcut": shortcut, "share": old["shortcut_share"]}
    return _with(saved, NetworkModel.kind, len(arrays["output.bias"])), arrays


def _with(saved: Json, kind: str, outputs: int) -> Json:
    return saved | {"kind": kind, "classes": saved["classes"] | {"outputs": outputs}}


def _unblended(old: Json, archive: bytes) -> tuple[Arrays, Json | None]:
    """The old output layer had the calibration, the blend and the shortcut's bias folded into it."""
    import h5py

    architecture = checks.group_from(Architecture, old["settings"])
    with h5py.File(BytesIO(ZipFile(BytesIO(archive)).read("model.weights.h5"))) as file:
        layers = file["layers"]
        values = [layers[path][()].astype(np.float32) for path in _paths(architecture)]
        table = layers["functional/layers/embedding/vars/0"][()] if "functional" in layers else None
    arrays = dict(zip(architecture.weight_names, values, strict=True))
    for name in ("output.kernel", "output.bias"):
        arrays[name] = arrays[name] * np.float32(old["temperature"] / (1 - old["shortcut_share"]))
    if table is None:
        return arrays, None
    keys, no_bias = np.flatnonzero(table.any(axis=1)).astype(np.int32), np.zeros_like(arrays["output.bias"])
    arrays["output.kernel"] = arrays["output.kernel"][: -len(no_bias)]
    entries = LinearTable(table[keys, :-1], np.ones((len(keys), 1), np.float32), table[keys, -1:], no_bias)
    return arrays | {"shortcut.keys": keys} | entries.arrays("shortcut"), {"order": 2, "buckets": len(table)}


def _paths(architecture: Architecture) -> Iterator[str]:
    """Where Keras put each weight: under its layer's class, numbered from the second such layer on."""

    def numbered(group: str, count: int) -> list[str]:
        return [f"{group}_{number}" if number else group for number in range(count)]

    yield "embedding/vars/0"
    both = architecture.bidirectional
    for layer in numbered(
        "bidirectional" if both else _KERAS_GROUPS[architecture.cell], len(architecture.units)
    ):
        for way in ["/forward_layer", "/backward_layer"] if both else [""]:
            yield from (f"{layer}{way}/cell/vars/{part}" for part in range(3))
    for layer in numbered("dense", len(architecture.dense_names)):
        yield from (f"{layer}/vars/{part}" for part in range(2))
