"""Training the backbone and the detector together, end to end through noisy-OR."""

from dataclasses import replace
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor, nn

from .backbones import Backbone
from .descent import Chunk, Recipe, descend
from .detector import Detector, cross_entropy
from .job import Job
from .labels import Labels, Lessons
from .photos import View
from .workers import mixed_precision

BATCH_PHOTOS = 64
# The teacher's summary says far more of a photo than its words do. This makes the two losses
# about equally steep.
SUMMARY_WEIGHT = 20.0


def fine_tune(
    backbone: Backbone,
    detector: Detector,
    job: Job,
    photos: Tensor,
    source: Labels | Lessons,
    path: Path,
) -> None:
    """Changes both networks in place."""
    networks = nn.ModuleDict({"backbone": backbone.requires_grad_(True), "detector": detector})
    if isinstance(source, Lessons):
        networks["guess"] = nn.Linear(detector.fc8.in_channels, source.summaries.shape[1])

    def losses_of(chunk: Chunk) -> Tensor:
        own = chunk.examples
        reader = replace(
            backbone.input, size=backbone.tuning_size(chunk.epoch == job.tuning_epochs)
        )
        pixels = reader.read([job.photos[photo] for photo in own], [View.random() for _ in own])
        with mixed_precision():
            evidence, scenes = detector(backbone(pixels))
        losses = cross_entropy(evidence, source.rates[own])
        if isinstance(source, Labels):
            return losses * source.weights[own]
        cosines = F.cosine_similarity(networks["guess"](scenes), source.summaries[own])
        return losses + SUMMARY_WEIGHT * (1 - cosines)

    recipe = Recipe(
        job.tuning_epochs,
        BATCH_PHOTOS,
        detector.LEARNING_RATE,
        weight_decay=0.01,
        seed=job.seed,
        chunk_size=backbone.chunk_size,
        slower=(backbone, backbone.TUNING_RATE),
    )
    descend(networks, losses_of, photos, recipe, path)
    backbone.requires_grad_(False)
