"""Writes an ONNX graph from code that reads like NumPy."""

from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, version_converter

_OPSETS = {"": 17, "ai.onnx.ml": 2}
_IR_VERSION = 8  # the oldest that has these, so that old runtimes open the file
_END = np.iinfo(np.int64).max


class Graph:
    """`graph("Add", a, b)` adds a node. Inputs are Values, or arrays and numbers, which become constants."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._opsets, self._ir_version = dict(_OPSETS), _IR_VERSION

    def include(self, content: bytes, inputs: dict[str, "Value"], output: str) -> "Value":
        """Another model's nodes. It must come before any `maximum_along`, whose form it may change."""
        model = onnx.load_from_string(content)
        if max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")) < _OPSETS[""]:
            model = version_converter.convert_version(model, _OPSETS[""])
        for each in model.opset_import:
            domain = "" if each.domain == "ai.onnx" else each.domain
            self._opsets[domain] = max(each.version, self._opsets.get(domain, 0))
        self._ir_version, own = (
            max(self._ir_version, model.ir_version),
            compose.add_prefix_graph(model.graph, "encoder/"),
        )
        for each in own.input:
            if given := inputs.get(each.name.removeprefix("encoder/")):
                self._nodes.append(
                    helper.make_node("Cast", [given.name], [each.name], to=each.type.tensor_type.elem_type)
                )
        self._nodes += own.node
        self._constants += own.initializer
        return Value(self, f"encoder/{output}")

    def maximum_along(self, value: "Value", axis: int) -> "Value":
        if self._opsets[""] < 18:
            return self("ReduceMax", value, axes=[axis], keepdims=0)
        return self("ReduceMax", value, [axis], keepdims=0)

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> "Value":
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, outputs: int, operator: str, *inputs: Any, **attributes: Any) -> list["Value"]:
        names = [f"{operator}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, [*map(self._name, inputs)], names, **attributes))
        return [Value(self, name) for name in names]

    def finished(self, inputs: list["Value"], name: str, output: "Value", width: int) -> bytes:
        """Inputs are int64 [texts, tokens], and the output is float32 [texts, width]."""
        self._nodes.append(helper.make_node("Identity", [output.name], [name]))
        given = [
            helper.make_tensor_value_info(each.name, onnx.TensorProto.INT64, ["texts", "tokens"])
            for each in inputs
        ]
        result = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["texts", width])
        graph = helper.make_graph(self._nodes, "text_classifier", given, [result], self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=self._ir_version, producer_name="lstm_lab"
        )
        return model.SerializeToString()

    def minimum(self, left: Any, right: Any) -> "Value":
        return self("Min", left, right)

    def concatenate(self, parts: list[Any], axis: int) -> "Value":
        return self("Concat", *parts, axis=axis)

    def sqrt(self, value: Any) -> "Value":
        return self("Sqrt", value)

    def log(self, value: Any) -> "Value":
        return self("Log", value)

    def zeros(self, shape: list[Any], dtype: type) -> "Value":
        zero = numpy_helper.from_array(np.zeros(1, dtype))
        return self("ConstantOfShape", self.concatenate(shape, axis=0), value=zero)

    def look_up(self, keys: "Value", table: dict[int, int], default: int) -> "Value":
        entries = {"keys_int64s": [-1, *table], "values_int64s": [default, *table.values()]}  # never empty
        return self("LabelEncoder", keys, **entries, default_int64=default, domain="ai.onnx.ml")

    def _name(self, value: Any) -> str:
        if isinstance(value, Value):
            return value.name
        array = np.asarray(value)
        plain = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(plain, f"constant_{len(self._constants)}"))
        return self._constants[-1].name


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of a graph. A plain number in arithmetic takes the tensor's type."""

    graph: Graph
    name: str

    def _apply(self, operator: str, other: Any) -> "Value":
        if isinstance(other, int | float):
            other = self.graph("CastLike", other, self)
        return self.graph(operator, self, other)

    __add__, __sub__, __mul__ = (
        partialmethod(_apply, "Add"),
        partialmethod(_apply, "Sub"),
        partialmethod(_apply, "Mul"),
    )
    __truediv__ = __floordiv__ = partialmethod(_apply, "Div")
    __mod__, __matmul__ = partialmethod(_apply, "Mod"), partialmethod(_apply, "MatMul")

    def __getitem__(self, slices: slice | tuple[slice, ...]) -> "Value":
        slices = slices if isinstance(slices, tuple) else (slices,)
        starts, ends = [each.start or 0 for each in slices], [each.stop or _END for each in slices]
        return self.graph("Slice", self, starts, ends)

    def above(self, bound: Any) -> "Value":
        """As int64 ones and zeros."""
        return self._apply("Greater", bound).astype(np.int64)

    def astype(self, dtype: type) -> "Value":
        return self.graph("Cast", self, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, *shape: int) -> "Value":
        """A 0 keeps that axis's size."""
        return self.graph("Reshape", self, shape)

    def size(self, axis: int) -> "Value":
        """As a vector of one number."""
        return self.graph("Shape", self, start=axis, end=axis + 1)
