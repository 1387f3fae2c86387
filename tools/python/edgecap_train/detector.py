"""The word detector: a logit for each word in each region, joined by noisy-OR."""

import functools
import math
from abc import ABC, abstractmethod
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Detector(nn.Module, ABC):
    """fc8 and what follows it. Each backbone brings the layers before."""

    LEARNING_RATE: ClassVar[float] = 8e-4
    DROPOUT: ClassVar[float] = 0.3
    # Neighbouring regions overlap so much that a few stand in well for all, at far less cost.
    SAMPLED_SHARE: ClassVar[float] = 0.4

    def __init__(self, channels: int, words: int, cells: int, region_cells: int) -> None:
        """The picture is `cells` wide in the backbone's last map, and a region `region_cells`."""
        super().__init__()
        self.fc8 = nn.Conv2d(channels, words, 1)
        self.cells, self.region_cells = cells, region_cells
        self.is_whole_image = False
        """Whether to classify the mean of the regions, as the paper's baseline does the picture."""

    @abstractmethod
    def region_vectors(self, features: Tensor) -> Tensor:
        """fc7, as `[photo, region, channel]`. In training, for a sample of the regions."""

    @property
    def regions(self) -> int:
        return 1 if self.is_whole_image else (self.cells - self.region_cells + 1) ** 2

    @torch.no_grad()
    def start_from_priors(self, priors: Tensor) -> None:
        """Makes each word as likely as it is common. A random start would make all certain."""
        assert self.fc8.bias is not None
        self.fc8.weight.mul_(0.1)
        self.fc8.bias.copy_(torch.log(-torch.log1p(-priors.clamp(1e-5, 0.99)) / self.regions))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's evidence `e`, where noisy-OR gives it the probability `1 - exp(-e)`, and the
        DMSM's view of the photo: fc7, averaged over the regions."""
        regions = self.region_vectors(features)
        scene = regions.mean(1, keepdim=True)
        judged = self.drop_channels(scene if self.is_whole_image else regions, self.DROPOUT)
        evidence = F.softplus(pointwise(self.fc8, judged).float()).mean(1) * self.regions
        return evidence, scene[:, 0].float()

    def sample_regions(self, count: int) -> Tensor:
        if not self.training:
            return torch.arange(count)
        return torch.randperm(count)[: math.ceil(count * self.SAMPLED_SHARE)]

    def pool(self, cells: Tensor) -> Tensor:
        """Each region's mean. Fine-tuning may bring a smaller grid, which gets smaller regions."""
        side = math.isqrt(cells.shape[1])
        pooling = pooling_matrix(side, math.ceil(side * self.region_cells / self.cells))
        return pooling[self.sample_regions(len(pooling))].to(cells.device) @ cells.float()

    def drop_channels(self, regions: Tensor, rate: float) -> Tensor:
        return regions * F.dropout(torch.ones_like(regions[:, :1]), rate, self.training)


@functools.cache
def pooling_matrix(cells: int, region_cells: int) -> Tensor:
    """`[region, cell]`. As a matrix, pooling can pick out the sampled regions for nothing."""
    each_cell = torch.eye(cells * cells).view(-1, cells, cells)
    return F.avg_pool2d(each_cell, region_cells, stride=1).flatten(1).T


def pointwise(layer: nn.Conv2d, pixels: Tensor) -> Tensor:
    """A 1x1 convolution of values whose channels come last."""
    dtype = pixels.dtype if torch.is_autocast_enabled(pixels.device.type) else torch.float32
    return F.linear(pixels.to(dtype), layer.weight.flatten(1), layer.bias)


def log_probability(evidence: Tensor) -> Tensor:
    return torch.log(-torch.expm1(-evidence.clamp(min=1e-7)))


def logit(evidence: Tensor) -> Tensor:
    return (log_probability(evidence) + evidence).clamp(max=20)


def cross_entropy(evidence: Tensor, rates: Tensor) -> Tensor:
    """For each photo, summed over the words."""
    return ((1 - rates) * evidence - rates * log_probability(evidence)).sum(1)
