"""MobileNetV3-Large, whose last two convolutions become the detector's fc6 and fc7."""

import math
from itertools import pairwise
from typing import Any, cast

import timm
import torch
import torch.nn.functional as F
from timm.layers.norm_act import BatchNormAct2d
from timm.models import MobileNetV3
from torch import Tensor, nn

from ..detector import Detector, pointwise
from ..workers import DEVICE, HAS_BFLOAT16
from .interface import Backbone

STRIDE = 32


class MobileNet(Backbone):
    REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
    REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
    CPU_CHUNK_SIZE = 4
    TUNING_RATE = 4e-4

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        model = cast(MobileNetV3, timm.create_model("mobilenetv3_large_100").eval())
        model.load_state_dict(self.published_weights())
        self.conv_stem, self.bn1, self.blocks = model.conv_stem, model.bn1, model.blocks[:-1]
        last: Any = model.get_submodule("blocks.6.0")
        # In a list, so that they are no part of this module's weights.
        self.top: list[nn.Conv2d] = [
            nn.utils.fuse_conv_bn_eval(last.conv, last.bn1),
            model.conv_head,
        ]
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        x = convolve(pixels, self.conv_stem, self.bn1)
        for block in (block for stage in self.blocks for block in stage.children()):
            x = run_block(block, x)
        return x.flatten(2).mT

    def new_detector(self, words: int) -> Detector:
        fc6, fc7 = (nn.Conv2d(layer.in_channels, layer.out_channels, 1) for layer in self.top)
        for layer, pretrained in zip((fc6, fc7), self.top, strict=True):
            layer.load_state_dict(pretrained.state_dict())
        return MobileNetDetector(fc6, fc7, words, math.ceil(self.input.size / STRIDE))

    def tuning_size(self, is_last_epoch: bool) -> int:
        """Small pictures teach nearly as much in half the time. Crops keep things their size."""
        return STRIDE * math.ceil(self.input.size * (0.9 if is_last_epoch else 0.7) / STRIDE - 0.01)

    @torch.no_grad()
    def round_as_in_pack(self) -> None:
        """fp16, once the batch norm is folded in. This network's results drift without it."""
        for layer, following in pairwise(m for m in self.modules() if hasattr(m, "weight")):
            if isinstance(layer, nn.Conv2d):
                scale = gain(following) if isinstance(following, BatchNormAct2d) else torch.ones(1)
                scale = scale.view(-1, 1, 1, 1).to(layer.weight.device)
                layer.weight.copy_(((layer.weight * scale).half() / scale).nan_to_num())

    def for_inference(self) -> Backbone:
        """The batch norms need float32, so `convolve` lowers the precision after folding them."""
        return self.to(DEVICE)


class MobileNetDetector(Detector):
    """The backbone's own last layers, with its global pooling cut down to regions."""

    def __init__(self, fc6: nn.Conv2d, fc7: nn.Conv2d, words: int, cells: int) -> None:
        super().__init__(fc7.out_channels, words, cells, math.ceil(cells / 2))
        self.fc6, self.fc7 = fc6, fc7

    def region_vectors(self, features: Tensor) -> Tensor:
        regions = self.pool(F.hardswish(pointwise(self.fc6, features)))
        return F.hardswish(pointwise(self.fc7, self.drop_channels(regions, self.DROPOUT / 2)))


def run_block(block: Any, x: Tensor) -> Tensor:
    if hasattr(block, "conv_pwl"):
        filtered = convolve(convolve(x, block.conv_pw, block.bn1), block.conv_dw, block.bn2)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=HAS_BFLOAT16):
            gated = block.se(filtered)
        result = convolve(gated, block.conv_pwl, block.bn3)
    else:
        result = convolve(convolve(x, block.conv_dw, block.bn1), block.conv_pw, block.bn2)
    return result + x if block.has_skip else result


def gain(norm: BatchNormAct2d) -> Tensor:
    assert norm.running_var is not None
    return norm.weight / (norm.running_var + norm.eps).sqrt()


def convolve(x: Tensor, conv: nn.Conv2d, norm: BatchNormAct2d) -> Tensor:
    """Folds in the batch norm, whose statistics stay ImageNet's. That saves a third of the time."""
    assert norm.running_mean is not None
    scale, dtype = gain(norm), torch.bfloat16 if HAS_BFLOAT16 else torch.float32
    bias = (norm.bias - norm.running_mean * scale).to(dtype)
    weight = (conv.weight * scale.view(-1, 1, 1, 1)).to(dtype)
    if conv.groups > 1:
        sums = FixedDepthwise.apply(x, weight.detach(), bias, conv.stride[0])
    else:
        sums = F.conv2d(x.to(dtype), weight, bias, conv.stride, conv.padding)
    return cast(Tensor, norm.act(sums))


class FixedDepthwise(torch.autograd.Function):
    """A depthwise convolution that passes gradients on, but does not learn its own filters.

    PyTorch's backward pass for these takes twice as long on a CPU as all the rest of a step.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        context.save_for_backward(weight)
        context.stride, context.shape = stride, x.shape
        return F.conv2d(x, weight, bias, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor, None, Tensor, None]:
        (gradient,), (weight,), stride = outputs, context.saved_tensors, context.stride
        spread = gradient
        if stride > 1:
            spread = gradient.new_zeros([context.shape[axis] for axis in (0, 2, 3, 1)])
            spread = spread.permute(0, 3, 1, 2)
            spread[..., ::stride, ::stride] = gradient
        below = F.conv2d(spread, weight.flip(2, 3), padding="same", groups=len(weight))
        return below, None, gradient.sum((0, 2, 3)), None
