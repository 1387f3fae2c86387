"""The word detector: fc6 to fc8 as convolutions, trained through noisy-OR on whole-photo labels."""

import copy
import math
from pathlib import Path
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from timm.models import MobileNetV3
from torch import Tensor, nn

from .backbone import STRIDE, Features
from .descent import DEVICE, Recipe, descend, mixed_precision
from .job import Job

FOLDS = 3
BATCH_PHOTOS = 64
DROPOUT = 0.3
# Neighbouring regions overlap so much that a few stand in well for all, at a fraction of the cost.
SAMPLED_REGIONS = 16


def region_cells(input_size: int) -> int:
    """A region's side in cells of the feature map: half of the picture's."""
    return math.ceil(input_size / STRIDE / 2)


class Detector(nn.Module):
    """Starts as the backbone's own last layers, with its global pooling cut down to regions."""

    def __init__(self, pretrained: MobileNetV3, words: int, input_size: int) -> None:
        super().__init__()
        last = pretrained.get_submodule("blocks.6.0")
        self.fc6 = nn.utils.fuse_conv_bn_eval(
            cast(nn.Conv2d, last.conv), cast(nn.BatchNorm2d, last.bn1)
        )
        self.fc7 = copy.deepcopy(cast(nn.Conv2d, pretrained.conv_head))
        self.fc8 = nn.Conv2d(self.fc7.out_channels, words, 1)
        self.requires_grad_(True)

        cells = math.ceil(input_size / STRIDE)
        each_cell = torch.eye(cells * cells).view(-1, cells, cells)
        pooling = F.avg_pool2d(each_cell, region_cells(input_size), stride=1).flatten(1).T
        # `[region, cell]`. As a matrix, pooling can pick out the sampled regions for nothing.
        self.pooling = nn.Buffer(pooling, persistent=False)

    @torch.no_grad()
    def start_from_priors(self, priors: Tensor) -> None:
        """Makes each word as likely as it is common. A random start would make all certain."""
        assert self.fc8.bias is not None
        self.fc8.weight.mul_(0.1)
        self.fc8.bias.copy_(torch.log(-torch.log1p(-priors.clamp(1e-5, 0.99)) / len(self.pooling)))

    def region_vectors(self, features: Tensor) -> Tensor:
        """fc7, as `[photo, region, channel]`."""
        pooling: Tensor = self.pooling
        if self.training:
            pooling = pooling[torch.randperm(len(pooling))[:SAMPLED_REGIONS]]
        cells = F.hardswish(pointwise(self.fc6, features.flatten(2).mT))
        return F.hardswish(pointwise(self.fc7, self.drop_channels(pooling @ cells, DROPOUT / 2)))

    def forward(self, features: Tensor) -> Tensor:
        """Each word's evidence `e`, where noisy-OR gives it the probability `1 - exp(-e)`."""
        logits = pointwise(self.fc8, self.drop_channels(self.region_vectors(features), DROPOUT))
        return F.softplus(logits.float()).mean(1) * len(self.pooling)

    def drop_channels(self, regions: Tensor, rate: float) -> Tensor:
        return regions * F.dropout(torch.ones_like(regions[:, :1]), rate, self.training)


def pointwise(layer: nn.Conv2d, pixels: Tensor) -> Tensor:
    """A 1x1 convolution of values whose channels come last."""
    return F.linear(pixels, layer.weight.flatten(1), layer.bias)


def log_probability(evidence: Tensor) -> Tensor:
    return torch.log(-torch.expm1(-evidence.clamp(min=1e-7)))


def mention_rates(job: Job) -> Tensor:
    """`[photo, word]`: the share of the photo's captions that use the word.

    Unlike "any caption uses it", this means the same for a photo with one caption as with five.
    """
    rates = np.zeros((len(job.photos), len(job.words)), np.float32)
    for row, captions in zip(rates, job.captions, strict=True):
        for caption in captions:
            row[[word for word in set(caption) if word < len(job.words)]] += 1 / len(captions)
    return torch.from_numpy(rates).clamp(max=1)


def train(
    pretrained: MobileNetV3, features: Features, job: Job, photos: Tensor, path: Path
) -> Detector:
    rates = mention_rates(job).to(DEVICE)
    # More captions make a surer label, though less than in proportion, since they share a photo.
    weights = torch.tensor([len(captions) for captions in job.captions], device=DEVICE).sqrt()
    weights /= weights.mean()
    torch.manual_seed(job.seed)
    detector = Detector(pretrained, len(job.words), job.input_size)
    detector.start_from_priors(rates[photos].mean(0))

    def cross_entropy(batch: Tensor) -> Tensor:
        with mixed_precision():
            evidence: Tensor = detector(features[batch])
        losses = (1 - rates[batch]) * evidence - rates[batch] * log_probability(evidence)
        return (losses.sum(1) * weights[batch]).mean()

    recipe = Recipe(job.epochs, BATCH_PHOTOS, learning_rate=8e-4, weight_decay=0.05, seed=job.seed)
    descend(detector, cross_entropy, photos, recipe, path)
    return detector.requires_grad_(False)


def train_final(pretrained: MobileNetV3, features: Features, job: Job, folder: Path) -> Detector:
    return train(pretrained, features, job, torch.arange(len(features)), folder / "detector.pt")


def held_out_logits(pretrained: MobileNetV3, features: Features, job: Job, folder: Path) -> Tensor:
    """`[photo, word]`, each photo scored by a detector that trained on the other folds."""
    photos = torch.arange(len(features))
    logits = torch.empty(len(photos), len(job.words))
    for fold in range(FOLDS):
        is_held_out = photos % FOLDS == fold
        detector = train(
            pretrained, features, job, photos[~is_held_out], folder / f"fold-{fold + 1}.pt"
        )
        for batch in photos[is_held_out].split(BATCH_PHOTOS):
            with mixed_precision():
                evidence = detector(features[batch])
            logits[batch] = (log_probability(evidence) + evidence).clamp(max=20).cpu()
    return logits


def scene_vectors(detector: Detector, features: Features) -> Tensor:
    """The DMSM's view of each photo: fc7, averaged over the regions."""
    batches = torch.arange(len(features)).split(BATCH_PHOTOS)
    with mixed_precision():
        return torch.cat(
            [detector.region_vectors(features[batch]).float().mean(1) for batch in batches]
        )
