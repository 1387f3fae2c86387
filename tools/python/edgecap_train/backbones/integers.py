"""Linear layers in 8-bit integers, which an x86 processor with no bfloat16 runs twice as fast."""

import torch
from torch import Tensor, nn

from ..workers import DEVICE, HAS_BFLOAT16

ARE_FASTEST = (
    DEVICE.type == "cpu"
    and not HAS_BFLOAT16
    and torch.backends.cpu.get_cpu_capability().startswith("AVX")
)
# AVX2 adds pairs of products in 16 bits, which 8-bit weights would overflow.
MAX_WEIGHT = 63
ZERO = 128


class IntegerLinear(nn.Module):
    """Each row of the input has its own step, since a few of a transformer's tokens are huge."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias, self.steps = layer.bias, layer.weight.abs().amax(1) / MAX_WEIGHT
        levels = (layer.weight / self.steps[:, None]).round().to(torch.int8)
        self.levels = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zeros = torch.zeros(len(levels), dtype=torch.long)

    def forward(self, rows: Tensor) -> Tensor:
        steps = rows.abs().amax(-1, keepdim=True) / (ZERO - 1)
        levels = torch.addcmul(torch.tensor(ZERO + 0.5), rows, 1 / steps).to(torch.uint8)
        operands = (levels, 1.0, ZERO, self.levels, self.steps, self.zeros, None)
        sums = torch.ops.onednn.qlinear_pointwise(*operands, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self.bias, sums, steps, out=sums)


def convert(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, IntegerLinear(layer))
