"""The cache of what a frozen backbone makes of each photo."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import files, workers
from .backbones import Backbone
from .workers import DEVICE

SHARD_PHOTOS = 256


class Features:
    """Each photo's features as `[cell, channel]`, read on demand from the shards on disk."""

    def __init__(self, backbone: Backbone, photos: list[str], cache: Path) -> None:
        starts = range(0, len(photos), SHARD_PHOTOS)
        shards = [photos[start : start + SHARD_PHOTOS] for start in starts]
        paths = shard_paths(backbone, shards, cache)
        own = range(workers.RANK, len(shards), workers.COUNT)
        if missing := [index for index in own if not paths[index].exists()]:
            cache.mkdir(exist_ok=True)
            network = backbone.for_inference()
            for index in workers.progress(missing, "features"):
                files.save(paths[index], extract(network, shards[index]))
                if index % (8 * workers.COUNT) == 0:
                    done = starts[index] + len(shards[index])
                    workers.report(f"features: {done} of {len(photos)} photos")
        workers.meet()
        self.shards = [files.load(path).numpy() for path in paths]

    def __len__(self) -> int:
        return sum(len(shard) for shard in self.shards)

    def __getitem__(self, photos: Tensor) -> Tensor:
        places = (divmod(photo, SHARD_PHOTOS) for photo in photos.tolist())
        maps = np.stack([self.shards[shard][index] for shard, index in places])
        return torch.from_numpy(maps).to(DEVICE)


def shard_paths(backbone: Backbone, shards: list[list[str]], cache: Path) -> list[Path]:
    """Each is named after all that it is made from."""
    network = hashlib.sha256(repr(backbone.input).encode())
    for weights in backbone.state_dict().values():
        network.update(weights.cpu().numpy().tobytes())

    def path(photos: list[str]) -> Path:
        versions = [
            (name, (file := Path(name).stat()).st_size, file.st_mtime_ns) for name in photos
        ]
        digest = hashlib.sha256(network.digest() + repr(versions).encode())
        return cache / f"{digest.hexdigest()[:16]}.pt"

    return [path(photos) for photos in shards]


@torch.no_grad()
def extract(backbone: Backbone, photos: list[str]) -> Tensor:
    size, dtype = backbone.chunk_size, next(backbone.parameters()).dtype
    chunks = (photos[start : start + size] for start in range(0, len(photos), size))
    return torch.cat([backbone(backbone.input.read(c).to(dtype)).half().cpu() for c in chunks])
