"""Runs a pack's network in PyTorch, on CUDA."""

from collections.abc import Callable
from functools import partial

import torch
from pack import Fields, Floats, Network, Run, is_average, main_input, window
from torch import Tensor
from torch.nn import functional

Layer = Callable[[list[Tensor]], Tensor]
"""From the values so far to the next. Each is a map in the channels-last format."""

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda value: value,
    "relu": torch.relu_,
    "hard_sigmoid": functional.hardsigmoid,
    "hard_swish": functional.hardswish,
    "gelu": partial(functional.gelu, approximate="tanh"),
}


class Torch:
    """In fp16, with the kernels that cuDNN finds fastest."""

    def __init__(self, network: Network) -> None:
        torch.backends.cudnn.benchmark = True
        self.network = network
        self.layers = [self.layer(kind, fields) for kind, fields in network.operators]
        self.picture = torch.zeros(1, 3, network.side, network.side, device="cuda")

    def eager(self) -> Run:
        return partial(self.run, self.forward)

    def graphed(self) -> Run:
        """Replayed as one CUDA graph, which leaves Python nothing to do."""
        self.forward()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = self.forward()

        def replay() -> Tensor:
            graph.replay()
            return results

        return partial(self.run, replay)

    def run(self, forward: Callable[[], Tensor], picture: Floats) -> Floats:
        self.picture.copy_(torch.from_numpy(picture))
        return forward().cpu().numpy()[: self.network.words]

    def forward(self) -> Tensor:
        values = [self.picture.to(torch.half, memory_format=torch.channels_last)]
        for layer in self.layers:
            values.append(layer(values))
        return torch.cat([values[value].flatten() for value in self.network.outputs])

    def layer(self, kind: str, fields: Fields) -> Layer:
        source = main_input(fields)
        channels, side = self.network.shapes[source]
        match kind:
            case "conv" | "depthwise":
                return self.filter(fields, channels if kind == "depthwise" else 1)
            case "max_pool":
                size, stride, ceil = fields["size"], fields["stride"], not fields["rounds_down"]
                return lambda v: functional.max_pool2d(v[source], size, stride, ceil_mode=ceil)
            case "mean":
                return lambda v: v[source].mean((2, 3), keepdim=True)
            case "gate":
                return lambda v: v[source] * v[fields["gate"]]
            case "shift":
                return lambda v: v[source] + v[fields["shift"]]
            case "positions":
                embedding = on_gpu(self.network.tensor(fields["embedding"]))
                return lambda v: v[source] + as_map(embedding.view(1, side, side, channels))
            case "layer_norm":
                norm = fields["norm"]
                gain, bias = (on_gpu(self.network.tensor(norm[name])) for name in ("gain", "bias"))
                return lambda v: as_map(
                    functional.layer_norm(
                        tokens(v[source]), [channels], gain, bias, norm["epsilon"]
                    )
                )
            case "attention":
                return partial(attend, fields)
            case "tanh":
                return lambda v: v[source].tanh()
            case "noisy_or":
                return lambda v: -(-functional.softplus(v[source]).sum((2, 3))).expm1()
        raise ValueError(f"unknown operator {kind}")

    def filter(self, fields: Fields, groups: int) -> Layer:
        (kernel, stride, padding), arrays = window(fields), self.network.filter(fields)
        weights, bias = on_gpu(arrays[0]).to(memory_format=torch.channels_last), on_gpu(arrays[1])
        is_pool, residual = is_average(arrays[0]), fields.get("residual")

        def layer(values: list[Tensor]) -> Tensor:
            source = values[fields["input"]]
            if is_pool:
                return functional.avg_pool2d(source, kernel, stride)
            if (kernel, stride, groups) == (1, 1, 1):
                result = as_map(functional.linear(tokens(source), weights.flatten(1), bias))
            else:
                result = functional.conv2d(source, weights, bias, stride, padding, groups=groups)
            result = ACTIVATIONS[fields["filter"]["activation"]](result)
            return result + values[residual] if residual else result

        return layer


def attend(fields: Fields, values: list[Tensor]) -> Tensor:
    queries, keys, mixed = (
        tokens(values[fields[name]])
        .flatten(1, 2)
        .unflatten(2, (fields["heads"], -1))
        .transpose(1, 2)
        for name in ("queries", "keys", "values")
    )
    result = functional.scaled_dot_product_attention(queries, keys, mixed).transpose(1, 2)
    return as_map(result.reshape(tokens(values[fields["queries"]]).shape))


def tokens(map_: Tensor) -> Tensor:
    return map_.permute(0, 2, 3, 1)


def as_map(tokens: Tensor) -> Tensor:
    return tokens.permute(0, 3, 1, 2)


def on_gpu(array: Floats) -> Tensor:
    return torch.tensor(array).to("cuda", torch.half)
