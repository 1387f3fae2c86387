"""VGG16 as the paper uses it: fully convolutional, with only fc8 as the detector."""

import math

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..detector import Detector
from ..photos import Input
from .interface import Backbone

STRIDE = 32
FC6_KERNEL = 7
FC7_CHANNELS = 4096


class Vgg(Backbone):
    REPOSITORY = "timm/vgg16.tv_in1k"
    REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
    CPU_CHUNK_SIZE = 2
    TUNING_RATE = 2e-5

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self.input = Input(input_size, fit="corner")
        with torch.device("meta"):
            model = timm.create_model("vgg16")
        self.features, self.pre_logits = map(model.get_submodule, ("features", "pre_logits"))
        # As in Caffe. Rounding down would make the paper's 12 by 12 map 11 by 11.
        for layer in self.features.children():
            if isinstance(layer, nn.MaxPool2d):
                layer.ceil_mode = True
        self.adopt(self.published_weights())

    def forward(self, pixels: Tensor) -> Tensor:
        """fc7. Its layers are matrix products here, which read their weights once for all cells."""
        cells = F.unfold(self.features(pixels), FC6_KERNEL).mT.contiguous()
        for name in ("fc1", "fc2"):
            weight, bias = (
                self.pre_logits.get_parameter(f"{name}.{n}") for n in ("weight", "bias")
            )
            cells = F.relu(F.linear(cells, weight.flatten(1), bias))
        return cells

    def new_detector(self, words: int) -> Detector:
        return VggDetector(FC7_CHANNELS, words, math.ceil(self.input.size / STRIDE), FC6_KERNEL)


class VggDetector(Detector):
    LEARNING_RATE = 1.5e-3
    DROPOUT = 0.5
    SAMPLED_SHARE = 0.08

    def region_vectors(self, features: Tensor) -> Tensor:
        return features[:, self.sample_regions(features.shape[1])]
