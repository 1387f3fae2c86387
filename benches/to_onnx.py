"""Rebuilds a pack's network as an ONNX model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from pack import Fields, Network, is_average, main_input, window
from translator import Translator

ACTIVATIONS: dict[str, tuple[str, Fields]] = {
    "relu": ("Relu", {}),
    "hard_sigmoid": ("HardSigmoid", {"alpha": 1 / 6}),
    "hard_swish": ("HardSwish", {}),
    "gelu": ("Gelu", {"approximate": "tanh"}),
}


class Onnx(Translator):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def model(self) -> ModelProto:
        """Its input is the normalised picture, and its outputs are those of the pack."""
        self.translate()

        def declared(value: int) -> Any:
            channels, side = self.network.shapes[value]
            shape = [1, channels, side, side]
            return helper.make_tensor_value_info(self.map(value), TensorProto.FLOAT, shape)

        outputs = [declared(value) for value in self.network.outputs]
        graph = helper.make_graph(self.nodes, "detector", [declared(0)], outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    def on_map(self, kind: str, fields: Fields) -> str:
        source = self.map(fields["input"])
        match kind:
            case "conv" | "depthwise":
                result = self.convolution(source, fields, is_depthwise=kind == "depthwise")
                residual = fields.get("residual")
                return self.node("Add", result, self.map(residual)) if residual else result
            case "max_pool":
                sizes = {"kernel_shape": [fields["size"]] * 2, "strides": [fields["stride"]] * 2}
                return self.node("MaxPool", source, ceil_mode=1 - fields["rounds_down"], **sizes)
            case "mean":
                return self.node("GlobalAveragePool", source)
            case "gate":
                return self.node("Mul", source, self.map(fields["gate"]))
            case "shift":
                return self.node("Add", source, self.map(fields["shift"]))
            case "tanh":
                return self.node("Tanh", source)
            case "noisy_or":
                misses = self.node("Sigmoid", self.node("Neg", source))
                never = self.node("ReduceProd", misses, self.constant([2, 3]))
                return self.node("Sub", self.constant(np.float32(1)), never)
        raise ValueError(f"unknown operator {kind}")

    def on_tokens(self, kind: str, fields: Fields) -> str:
        source, tensor = self.tokens(main_input(fields)), self.network.tensor
        channels, side = self.network.shapes[main_input(fields)]
        match kind:
            case "positions":
                embedding = tensor(fields["embedding"]).reshape(1, side**2, channels)
                return self.node("Add", source, self.constant(embedding))
            case "layer_norm":
                norm = fields["norm"]
                gain, bias = (self.constant(tensor(norm[name])) for name in ("gain", "bias"))
                return self.node("LayerNormalization", source, gain, bias, epsilon=norm["epsilon"])
            case "attention":
                return self.attention(fields, channels)
        weights, biases = self.network.filter(fields)
        product = self.node("MatMul", source, self.constant(weights[:, :, 0, 0].T))
        result = self.activated(self.node("Add", product, self.constant(biases)), fields)
        residual = fields["residual"]
        return self.node("Add", result, self.tokens(residual)) if residual else result

    def attention(self, fields: Fields, channels: int) -> str:
        width = channels // fields["heads"]

        def heads(name: str, order: list[int]) -> str:
            split = self.reshaped(self.tokens(fields[name]), 1, -1, fields["heads"], width)
            return self.node("Transpose", split, perm=order)

        scores = self.node("MatMul", heads("queries", [0, 2, 1, 3]), heads("keys", [0, 2, 3, 1]))
        scores = self.node("Mul", scores, self.constant(np.float32(width**-0.5)))
        mixed = self.node("MatMul", self.node("Softmax", scores), heads("values", [0, 2, 1, 3]))
        return self.reshaped(self.node("Transpose", mixed, perm=[0, 2, 1, 3]), 1, -1, channels)

    def convolution(self, source: str, fields: Fields, is_depthwise: bool) -> str:
        (kernel, stride, padding), (weights, bias) = window(fields), self.network.filter(fields)
        sizes = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [padding] * 4}
        if is_depthwise and is_average(weights):
            return self.node("AveragePool", source, **sizes)
        operands = (source, self.constant(weights), self.constant(bias))
        groups = len(bias) if is_depthwise else 1
        return self.activated(self.node("Conv", *operands, group=groups, **sizes), fields)

    def activated(self, source: str, fields: Fields) -> str:
        if (name := fields["filter"]["activation"]) == "identity":
            return source
        return self.node(ACTIVATIONS[name][0], source, **ACTIVATIONS[name][1])

    def to_map(self, tokens: str, channels: int, side: int) -> str:
        turned = self.node("Transpose", tokens, perm=[0, 2, 1])
        return self.reshaped(turned, 1, channels, side, side)

    def to_tokens(self, map_: str, channels: int, side: int) -> str:
        return self.node("Transpose", self.reshaped(map_, 1, channels, side**2), perm=[0, 2, 1])

    def reshaped(self, source: str, *shape: int) -> str:
        return self.node("Reshape", source, self.constant(shape))

    def constant(self, values: ArrayLike) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name
