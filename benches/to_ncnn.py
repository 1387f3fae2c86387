"""Rebuilds a pack's network in ncnn's format. The numbered options are those of its layers."""

import struct
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pack import Fields, Floats, Network, is_average, main_input, window
from translator import Translator

ADD, MULTIPLY, SUBTRACT_FROM = "0=0", "0=2", "0=7"
NEGATE, TANH = "0=1", "0=16"
FLOATS_TAG, BYTES_TAG = struct.pack("<I", 0), struct.pack("<I", 0x000D4B38)
FUSED_ACTIVATIONS = {"relu": "9=1", "hard_swish": "9=6 -23310=2,0.16666667,0.5"}
ACTIVATION_LAYERS = {"hard_sigmoid": ("HardSigmoid", "0=0.16666667 1=0.5"), "gelu": ("GELU", "0=1")}


class Ncnn(Translator):
    def __init__(self, network: Network, peaks: dict[str, float] | None = None) -> None:
        """With the largest value that each of `convolved` takes, the result is in int8."""
        super().__init__(network)
        self.peaks = peaks
        self.convolved: list[str] = []
        self.layers: list[tuple[str, tuple[str, ...], str]] = []
        self.weights: list[bytes] = []
        self.translate()
        self.outputs = [self.layer("Noop", "", self.map(value)) for value in network.outputs]

    def joined_outputs(self) -> str:
        rows = [self.layer("Flatten", "", output) for output in self.outputs]
        return self.layer("Concat", "", *rows)

    def save(self, stem: Path) -> None:
        """A blob may have only one reader, so each of several gets its own from a `Split`."""
        readers = Counter(name for _, inputs, _ in self.layers for name in inputs)
        unread = {name: [f"{name}_{n}" for n in range(count)] for name, count in readers.items()}
        lines, blobs = [], len(self.layers) + 1 + readers.total()
        named = [(f"blob{index}", layer) for index, layer in enumerate(self.layers)]
        for name, (kind, inputs, options) in [("picture", ("Input", (), "")), *named]:
            sources = [unread[each].pop() if readers[each] > 1 else each for each in inputs]
            lines.append(f"{kind} {name} {len(inputs)} 1 {' '.join(sources)} {name} {options}")
            if readers[name] > 1:
                lines.append(f"Split s{name} 1 {readers[name]} {name} {' '.join(unread[name])}")
        text = "\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""])
        stem.with_suffix(".bin").write_bytes(b"".join(self.weights))
        stem.with_suffix(".param").write_text(text)

    def on_map(self, kind: str, fields: Fields) -> str:
        source, (channels, side) = self.map(fields["input"]), self.network.shapes[fields["input"]]
        match kind:
            case "conv" | "depthwise":
                result = self.convolution(source, fields, is_depthwise=kind == "depthwise")
                residual = fields.get("residual")
                return (
                    self.layer("BinaryOp", ADD, result, self.map(residual)) if residual else result
                )
            case "max_pool":
                options = "0=0 1={size} 2={stride} 5={rounds_down:d}".format_map(fields)
                return self.layer("Pooling", options, source)
            case "mean":
                mean = self.layer("Pooling", "0=1 4=1", source)
                return self.layer("Reshape", f"0=1 1=1 2={channels}", mean)
            case "gate":
                return self.layer("BinaryOp", MULTIPLY, source, self.map(fields["gate"]))
            case "shift":
                return self.layer("BinaryOp", ADD, source, self.map(fields["shift"]))
            case "tanh":
                return self.layer("UnaryOp", TANH, source)
            case "noisy_or":
                misses = self.layer("Sigmoid", "", self.layer("UnaryOp", NEGATE, source))
                rows = self.layer("Reshape", f"0={side**2} 1={channels}", misses)
                never = self.layer("Reduction", "0=6 1=0 -23303=1,1 5=1", rows)
                return self.layer("BinaryOp", f"{SUBTRACT_FROM} 1=1 2=1.0", never)
        raise ValueError(f"unknown operator {kind}")

    def on_tokens(self, kind: str, fields: Fields) -> str:
        source, tensor = self.tokens(main_input(fields)), self.network.tensor
        channels, side = self.network.shapes[main_input(fields)]
        match kind:
            case "positions":
                self.store(tensor(fields["embedding"]))
                embedding = self.layer("MemoryData", f"0={channels} 1={side**2}")
                return self.layer("BinaryOp", ADD, source, embedding)
            case "layer_norm":
                self.store(*(tensor(fields["norm"][name]) for name in ("gain", "bias")))
                return self.layer(
                    "LayerNorm", f"0={channels} 1={fields['norm']['epsilon']}", source
                )
            case "attention":
                split = f"0={channels // fields['heads']} 1={fields['heads']} 2=-1"
                heads = [
                    self.layer("Permute", "0=2", self.layer("Reshape", split, self.tokens(value)))
                    for value in (fields["queries"], fields["keys"], fields["values"])
                ]
                mixed = self.layer("Permute", "0=2", self.layer("SDPA", "", *heads))
                return self.layer("Reshape", f"0={channels} 1=-1", mixed)
        weights, bias = self.network.filter(fields)
        scales = self.store_weights(weights.reshape(1, -1), is_int8=bool(self.peaks))
        self.weights.append(FLOATS_TAG)
        self.store(bias, scales)
        options = f"3=1 5=1 6=1 8={len(bias)} 9={channels} 10=4 18={2 if self.peaks else 0}"
        result = self.activated(self.layer("Gemm", options, source), fields)
        residual = fields["residual"]
        return self.layer("BinaryOp", ADD, result, self.tokens(residual)) if residual else result

    def convolution(self, source: str, fields: Fields, is_depthwise: bool) -> str:
        (kernel, stride, padding), (weights, bias) = window(fields), self.network.filter(fields)
        if is_depthwise and is_average(weights):
            return self.layer("Pooling", f"0=1 1={kernel} 2={stride} 5=1", source)
        self.convolved.append(source)
        peak = self.peaks[source] if self.peaks and weights.any() else None
        self.store(bias, self.store_weights(weights.reshape(len(bias), -1), is_int8=bool(peak)))
        self.store([127 / peak] if peak else [])
        fused = FUSED_ACTIVATIONS.get(fields["filter"]["activation"], "")
        options = f"0={len(bias)} 1={kernel} 3={stride} 4={padding} 5=1 6={weights.size} {fused}"
        options += f" 8={int(bool(peak))}" + (f" 7={len(bias)}" if is_depthwise else "")
        result = self.layer(
            "ConvolutionDepthWise" if is_depthwise else "Convolution", options, source
        )
        return result if fused else self.activated(result, fields)

    def activated(self, source: str, fields: Fields) -> str:
        name = fields["filter"]["activation"]
        return source if name == "identity" else self.layer(*ACTIVATION_LAYERS[name], source)

    def to_map(self, tokens: str, channels: int, side: int) -> str:
        turned = self.layer("Permute", "0=1", tokens)
        return self.layer("Reshape", f"0={side} 1={side} 2={channels}", turned)

    def to_tokens(self, map_: str, channels: int, side: int) -> str:
        return self.layer(
            "Permute", "0=1", self.layer("Reshape", f"0={side**2} 1={channels}", map_)
        )

    def store_weights(self, rows: Floats, is_int8: bool) -> ArrayLike:
        """Returns the scale of each row, if they have one."""
        if not is_int8:
            self.weights += [FLOATS_TAG, rows.tobytes()]
            return []
        scales = 127 / np.abs(rows).max(1).clip(1e-12)
        levels = (rows * scales[:, None]).round().astype(np.int8).tobytes()
        self.weights += [BYTES_TAG, levels, bytes(-len(levels) % 4)]
        return np.asarray(scales)

    def store(self, *vectors: ArrayLike) -> None:
        self.weights += [np.asarray(vector, np.float32).tobytes() for vector in vectors]

    def layer(self, kind: str, options: str, *inputs: str) -> str:
        self.layers.append((kind, inputs, options))
        return f"blob{len(self.layers) - 1}"
