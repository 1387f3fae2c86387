"""The frozen MobileNetV3, and the cache of what it makes of each photo."""

import hashlib
import sys
from collections import OrderedDict
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import timm
import torch
from PIL import Image, ImageFile, ImageOps
from timm.models import MobileNetV3
from torch import Tensor, nn
from tqdm import tqdm

from . import files
from .descent import DEVICE, mixed_precision
from .job import Job

ARCHITECTURE = "mobilenetv3_large_100"
WEIGHTS = "timm/mobilenetv3_large_100.ra_in1k@96f46a1c52932f27492dff66c72378eb99b443a7"
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
STRIDE = 32

SHARD_PHOTOS = 1024
# Small, so that a batch's activations stay in a CPU's cache.
BATCH_PHOTOS = 4

# The Rust half has already refused damaged and oversized photos, by the runtime's own rules.
ImageFile.LOAD_TRUNCATED_IMAGES = True
Image.MAX_IMAGE_PIXELS = None


def load_pretrained() -> MobileNetV3:
    overlay = {"hf_hub_id": WEIGHTS}
    model = timm.create_model(ARCHITECTURE, pretrained=True, pretrained_cfg_overlay=overlay)
    round_as_in_pack(model.eval().requires_grad_(False))
    return cast(MobileNetV3, model)


def round_as_in_pack(model: nn.Module) -> None:
    """Moves each weight to the one that a pack will hold: fp16, once its batch norm is folded in.

    The detector then trains on the backbone that will run, and the checkpoint and the pack agree.
    """
    for layer, following in pairwise(m for m in model.modules() if hasattr(m, "weight")):
        if isinstance(layer, nn.Conv2d):
            scale = torch.ones(layer.out_channels)
            if isinstance(following, nn.BatchNorm2d):
                assert following.running_var is not None
                scale = following.weight / (following.running_var + following.eps).sqrt()
            scale = scale.view(-1, 1, 1, 1)
            layer.weight.copy_(((layer.weight * scale).half() / scale).nan_to_num())


def trunk(model: MobileNetV3) -> nn.Module:
    """All but the last two convolutions, which the detector takes over as fc6 and fc7."""
    layers = OrderedDict(conv_stem=model.conv_stem, bn1=model.bn1, blocks=model.blocks[:-1])
    return nn.Sequential(layers)


def read_photo(path: str, size: int) -> Tensor:
    """A photo as the runtime sees it: upright, over white, stretched to a square, in RGB bytes."""
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return torch.from_numpy(
        np.array(image.convert("RGB").resize((size, size), Image.Resampling.BILINEAR))
    )


def normalise(photos: Tensor) -> Tensor:
    """From bytes as `[photo, row, column, channel]` to the backbone's input."""
    mean, deviation = (torch.tensor(values, device=photos.device) for values in (MEAN, DEVIATION))
    return ((photos / 255 - mean) / deviation).permute(0, 3, 1, 2)


class Features:
    """Each photo's feature map, read on demand from the shards on disk."""

    def __init__(self, shards: list[Tensor]) -> None:
        self.shards = [shard.numpy() for shard in shards]

    def __len__(self) -> int:
        return sum(len(shard) for shard in self.shards)

    def __getitem__(self, photos: Tensor) -> Tensor:
        places = (divmod(photo, SHARD_PHOTOS) for photo in photos.tolist())
        maps = np.stack([self.shards[shard][index] for shard, index in places])
        return torch.from_numpy(maps).to(DEVICE).float().permute(0, 3, 1, 2)


def extract_features(model: MobileNetV3, job: Job, cache: Path) -> Features:
    cache.mkdir(exist_ok=True)
    network = trunk(model).to(DEVICE)
    shards = []
    for start in tqdm(
        range(0, len(job.photos), SHARD_PHOTOS), "  features", leave=False, disable=None
    ):
        photos = job.photos[start : start + SHARD_PHOTOS]
        path = cache / shard_name(photos, job.input_size)
        if not path.exists():
            files.save(path, run_backbone(network, photos, job.input_size))
            tqdm.write(f"  features: {start + len(photos)} of {len(job.photos)} photos", sys.stderr)
        shards.append(files.load(path))
    model.cpu()
    return Features(shards)


def shard_name(photos: list[str], size: int) -> str:
    versions = [(photo, (file := Path(photo).stat()).st_size, file.st_mtime_ns) for photo in photos]
    inputs = (Path(__file__).read_bytes(), size, versions)
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16] + ".pt"


@torch.no_grad()
def run_backbone(network: nn.Module, photos: list[str], size: int) -> Tensor:
    maps = []
    for start in range(0, len(photos), BATCH_PHOTOS):
        batch = torch.stack(
            [read_photo(photo, size) for photo in photos[start : start + BATCH_PHOTOS]]
        )
        with mixed_precision():
            maps.append(network(normalise(batch.to(DEVICE))).permute(0, 2, 3, 1).half().cpu())
    return torch.cat(maps)
