"""Rebuilds a pack's network as an ONNX model, so that a peer runs the very same weights."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

LANES = 16
HEADER_BYTES = 64
DTYPES = {"f16": "<f2", "f32": "<f4"}


class Translator:
    """Uses the nodes that PyTorch's exporter would, which are those that peers are tuned for."""

    def __init__(self, path: Path) -> None:
        pack = path.read_bytes()
        (manifest_bytes,) = struct.unpack_from("<Q", pack, 8)
        self.network = json.loads(pack[HEADER_BYTES:][:manifest_bytes])["network"]
        self.data = pack[HEADER_BYTES + manifest_bytes :]
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def model(self) -> ModelProto:
        """Its input is the normalised picture, and its outputs are those of the pack."""
        values = ["picture"]
        for operator in self.network["operators"]:
            ((kind, fields),) = operator.items()
            values.append(self.operator(kind, fields, values))
        size = self.network["input"]
        shape = [1, 3, size["height"], size["width"]]
        outputs = [values[value] for value in self.network["outputs"].values() if value]
        graph = helper.make_graph(
            self.nodes,
            "detector",
            [helper.make_tensor_value_info("picture", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def operator(self, kind: str, fields: dict[str, Any], values: list[str]) -> str:
        source = values[fields["input"]]
        match kind:
            case "conv" | "depthwise":
                result = self.filter(source, fields["filter"], is_depthwise=kind == "depthwise")
                residual = fields.get("residual")
                return result if residual is None else self.node("Add", result, values[residual])
            case "mean":
                return self.node("GlobalAveragePool", source)
            case "gate":
                return self.node("Mul", source, values[fields["gate"]])
            case "tanh":
                return self.node("Tanh", source)
            case "noisy_or":
                misses = self.node("Sigmoid", self.node("Neg", source))
                one = self.constant(np.ones(1, np.float32))
                return self.node("Sub", one, self.node("ReduceProd", misses, axes=[2, 3]))
        raise ValueError(f"unknown operator {kind}")

    def filter(self, source: str, fields: dict[str, Any], is_depthwise: bool) -> str:
        channels, window = fields["channels"], fields["window"]
        kernel, bias = window["kernel"], self.tensor(fields["bias"])
        blocked = self.tensor(fields["weights"]).reshape(
            len(bias) // LANES, kernel, kernel, -1, LANES
        )
        weights = blocked.transpose(0, 4, 3, 1, 2).reshape(len(bias), -1, kernel, kernel)
        geometry: dict[str, Any] = {
            "kernel_shape": [kernel] * 2,
            "strides": [window["stride"]] * 2,
            "pads": [window["padding"]] * 4,
        }
        if is_depthwise and np.all(weights[:channels] == np.float16(1 / kernel**2)):
            return self.node("AveragePool", source, **geometry)
        operands = (self.constant(weights[:channels]), self.constant(bias[:channels]))
        result = self.node(
            "Conv", source, *operands, group=channels if is_depthwise else 1, **geometry
        )
        match fields["activation"]:
            case "relu":
                return self.node("Relu", result)
            case "hard_sigmoid":
                return self.node("HardSigmoid", result, alpha=1 / 6)
            case "hard_swish":
                return self.node("HardSwish", result)
        return result

    def tensor(self, place: dict[str, Any]) -> NDArray[np.float32]:
        stored = np.frombuffer(self.data, DTYPES[place["type"]], place["length"], place["offset"])
        return stored.astype(np.float32)

    def constant(self, values: NDArray[np.float32]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name
