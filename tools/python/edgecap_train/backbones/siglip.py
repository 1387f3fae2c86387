"""SigLIP B/16, and a detector over its grid of patches."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..detector import Detector, pointwise
from ..photos import Input
from . import integers
from .interface import Backbone
from .siglip_tower import EPSILON, GRID, WIDTH, VisionTower

# A cell is the mean of two by two patches, which quarters the cache and the detector's work.
CELL_PATCHES = 2
REGION_CELLS = 4
FC7_CHANNELS = 1024


class Siglip(Backbone):
    REPOSITORY = "google/siglip-base-patch16-224"
    REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    CPU_CHUNK_SIZE = 8
    TUNING_RATE = 1e-5

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self.input = Input(input_size, mean=(0.5, 0.5, 0.5), deviation=(0.5, 0.5, 0.5))
        with torch.device("meta"):
            self.vision_model = VisionTower()
        self.adopt(self.published_weights())

    def forward(self, pixels: Tensor) -> Tensor:
        """The cells, and after them the tower's own summary."""
        patches, summary = self.vision_model(pixels)
        cells = F.avg_pool2d(patches.float().mT.unflatten(2, (GRID, GRID)), CELL_PATCHES)
        return torch.cat([cells.flatten(2).mT, summary.float()], 1)

    def summarise(self, features: Tensor) -> Tensor:
        return features[:, -1].float()

    def for_inference(self) -> Backbone:
        copy = super().for_inference()
        if integers.ARE_FASTEST:
            integers.convert(copy.get_submodule("vision_model.encoder"))
        return copy

    def new_detector(self, words: int) -> Detector:
        return SiglipDetector(words)


class SiglipDetector(Detector):
    """Each region is judged beside the summary, which is what SigLIP was trained to get right."""

    DROPOUT = 0.4
    SAMPLED_SHARE = 0.25
    # With the summary always at hand, the regions would not learn where things are.
    SUMMARY_DROPOUT = 0.1

    def __init__(self, words: int) -> None:
        super().__init__(FC7_CHANNELS, words, GRID // CELL_PATCHES, REGION_CELLS)
        self.fc6 = nn.Conv2d(WIDTH, WIDTH, 1)
        self.summary_norm = nn.LayerNorm(WIDTH, EPSILON)
        self.fc7 = nn.Conv2d(WIDTH, FC7_CHANNELS, 1)

    def region_vectors(self, features: Tensor) -> Tensor:
        cells, summary = features[:, :-1], features[:, -1:].float()
        summary = self.summary_norm(summary)
        if self.training:
            summary = summary * (torch.rand_like(summary[..., :1]) > self.SUMMARY_DROPOUT)
        regions = F.relu(pointwise(self.fc6, self.pool(cells))) + summary
        return F.relu(pointwise(self.fc7, self.drop_channels(regions, self.DROPOUT / 2)))
