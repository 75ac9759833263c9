"""A model as a folder that needs only onnxruntime and tokenizers."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from lstm_lab import __version__
from lstm_lab.exports.onnx_graph import onnx_model
from lstm_lab.exports.tokenizer_json import tokenizer_json, units_of
from lstm_lab.model.kinds import BaselineModel, NetworkModel
from lstm_lab.model.targets import LabelSets


def write_onnx(model: NetworkModel | BaselineModel, folder: Path) -> None:
    units, labels = units_of(model), [str(label) for label in model.targets.classes]
    config: dict[str, Any] = {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "written_by": f"lstm_lab {__version__}",
    }
    if isinstance(model.targets, LabelSets):
        config |= {
            "problem_type": "multi_label_classification",
            "thresholds": model.targets.thresholds.tolist(),
        }
    config |= {"handover": model.record["handover"]} if model.record.get("handover") else {}
    (folder / "model.onnx").write_bytes(onnx_model(model, units))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer_json(model, units)), encoding="ascii")
    (folder / "config.json").write_text(json.dumps(config, indent=1), encoding="ascii")
    (folder / "README.md").write_bytes(files(__package__).joinpath("onnx_readme.md").read_bytes())
