"""Reads a pack's network, so that a peer can be given the very same weights."""

import json
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LANES = 16
HEADER_BYTES = 64
DTYPES = {"f16": "<f2", "f32": "<f4"}

Floats = NDArray[np.float32]
Fields = dict[str, Any]
Run = Callable[[Floats], Floats]
"""From a normalised picture to the words' probabilities."""


class Network:
    """See `weights-format/SPEC.md`."""

    def __init__(self, path: Path, side: int | None = None) -> None:
        """`side` replaces that of the input."""
        self.bytes = np.memmap(path, mode="r")
        (manifest_bytes,) = struct.unpack_from("<Q", self.bytes.data, 8)
        self.data_start = HEADER_BYTES + manifest_bytes
        network = json.loads(self.bytes[HEADER_BYTES : self.data_start].tobytes())["network"]
        self.input: Fields = network["input"]
        self.side: int = side or self.input["width"]
        self.operators: list[tuple[str, Fields]] = [op.popitem() for op in network["operators"]]
        self.outputs: list[int] = [value for value in network["outputs"].values() if value]
        self.shapes = [(3, self.side)]
        """Each value's channels and side."""
        for kind, fields in self.operators:
            self.shapes.append(self.shape(kind, fields))

    @property
    def words(self) -> int:
        return self.shapes[self.outputs[0]][0]

    @property
    def flops(self) -> int:
        """Of its convolutions and its attention, as they are defined."""
        total = 0
        for (kind, fields), (channels, side) in zip(self.operators, self.shapes[1:], strict=True):
            if kind == "attention":
                total += channels * side**2 * 2 * self.shapes[fields["keys"]][1] ** 2
            elif kind in ("conv", "depthwise"):
                inputs = self.shapes[fields["input"]][0] if kind == "conv" else 1
                total += channels * side**2 * inputs * window(fields)[0] ** 2
        return 2 * total

    def shape(self, kind: str, fields: Fields) -> tuple[int, int]:
        channels, side = self.shapes[main_input(fields)]
        match kind:
            case "conv" | "depthwise":
                kernel, stride, padding = window(fields)
                return fields["filter"]["channels"], (side + 2 * padding - kernel) // stride + 1
            case "max_pool":
                overhang = 0 if fields["rounds_down"] else fields["stride"] - 1
                return channels, (side - fields["size"] + overhang) // fields["stride"] + 1
            case "mean" | "noisy_or":
                return channels, 1
        return channels, side

    def tensor(self, place: Fields) -> Floats:
        start = self.data_start + place["offset"]
        stored = np.frombuffer(self.bytes.data, DTYPES[place["type"]], place["length"], start)
        return stored.astype(np.float32)

    def filter(self, fields: Fields) -> tuple[Floats, Floats]:
        """Its weights in PyTorch's order, and its bias."""
        kernel, channels = window(fields)[0], fields["filter"]["channels"]
        weights, bias = (self.tensor(fields["filter"][name]) for name in ("weights", "bias"))
        blocked = weights.reshape(len(bias) // LANES, kernel, kernel, -1, LANES)
        weights = blocked.transpose(0, 4, 3, 1, 2).reshape(len(bias), -1, kernel, kernel)
        return weights[:channels], bias[:channels]

    def pixels(self, photo: Path) -> NDArray[np.uint8]:
        return np.asarray(Image.open(photo).convert("RGB").resize((self.side, self.side)))

    def picture(self, photo: Path) -> Floats:
        """Normalised, as `[1, channel, row, column]`."""
        levels = (self.pixels(photo) / 255 - self.input["mean"]) / self.input["deviation"]
        return np.ascontiguousarray(levels.transpose(2, 0, 1)[None], np.float32)


def main_input(fields: Fields) -> int:
    return int(fields["input"] if "input" in fields else fields["queries"])


def window(fields: Fields) -> tuple[int, int, int]:
    sides = fields["filter"]["window"]
    return sides["kernel"], sides["stride"], sides["padding"]


def is_average(weights: Floats) -> bool:
    """Whether a depthwise filter is a pack's way to write an average pool."""
    return bool(np.all(weights == np.float16(1 / weights[0].size)))
