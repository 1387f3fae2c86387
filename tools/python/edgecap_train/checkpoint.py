"""The layout of `checkpoint.pt`. See `tools/src/convert` for its reader."""

from typing import Any

import torch
from torch import nn

from .backbones import BY_NAME, Backbone
from .detector import Detector
from .job import Job
from .workers import DEVICE


def assemble(
    job: Job, backbone: Backbone, detector: Detector, towers: nn.ModuleDict
) -> dict[str, Any]:
    networks = nn.ModuleDict({"backbone": backbone, "detector": detector, **towers})
    config = {
        "backbone": job.backbone,
        "input_size": job.input_size,
        "fit": backbone.input.fit,
        "mean": list(backbone.input.mean),
        "deviation": list(backbone.input.deviation),
        "region_cells": detector.region_cells,
        "is_whole_image": detector.is_whole_image,
        "words": job.words,
        "trigrams": job.trigrams,
    }
    return {"config": config, "state_dict": networks.cpu().state_dict()}


def restore(checkpoint: dict[str, Any], job: Job) -> tuple[Backbone, Detector]:
    backbone = BY_NAME[job.backbone](job.input_size)
    detector = backbone.new_detector(len(job.words))
    networks = nn.ModuleDict({"backbone": backbone, "detector": detector})
    networks.load_state_dict(checkpoint["state_dict"], strict=False)
    return backbone, detector.to(DEVICE).eval()


def finished(checkpoint: dict[str, Any], name: str, language: bytes) -> dict[str, Any]:
    """`language` is in the pack's own format, and is opaque here."""
    return checkpoint | {
        "config": checkpoint["config"] | {"name": name},
        "language": torch.frombuffer(bytearray(language), dtype=torch.uint8),
    }
