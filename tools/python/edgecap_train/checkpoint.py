"""The layout of `checkpoint.pt`. See `tools/src/convert` for its reader."""

from typing import Any

import torch
from timm.models import MobileNetV3
from torch import nn

from . import backbone
from .detector import Detector, region_cells
from .job import Job


def assemble(
    job: Job, pretrained: MobileNetV3, detector: Detector, towers: nn.ModuleDict
) -> dict[str, Any]:
    networks = nn.ModuleDict({"backbone": backbone.trunk(pretrained), "detector": detector})
    networks.update(dict(towers.items()))
    config = {
        "name": job.name,
        "architecture": backbone.ARCHITECTURE,
        "input_size": job.input_size,
        "mean": list(backbone.MEAN),
        "deviation": list(backbone.DEVIATION),
        "region_cells": region_cells(job.input_size),
        "words": job.words,
        "trigrams": job.trigrams,
    }
    return {"config": config, "state_dict": networks.cpu().state_dict()}


def with_language(checkpoint: dict[str, Any], language: bytes) -> dict[str, Any]:
    """`language` is in the pack's own format, and is opaque here."""
    return checkpoint | {"language": torch.frombuffer(bytearray(language), dtype=torch.uint8)}
