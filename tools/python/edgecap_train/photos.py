"""From photo files to a network's input. They are read as they are needed, and never kept."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps
from torch import Tensor

from .workers import DEVICE

# The Rust half has already refused damaged and oversized photos, by the runtime's own rules.
ImageFile.LOAD_TRUNCATED_IMAGES = True
Image.MAX_IMAGE_PIXELS = None

DECODERS = ThreadPoolExecutor(torch.get_num_threads())
# A smaller crop would too often cut out what the captions speak of.
MIN_CROPPED_SIDE = 0.7


@dataclass(frozen=True)
class View:
    """A part of a photo, as its left, top, right and bottom in fractions of its size."""

    box: Sequence[float] = (0, 0, 1, 1)
    is_mirrored: bool = False

    @staticmethod
    def random() -> "View":
        width, height, left, top, mirror = torch.rand(5).tolist()
        width, height = (1 - (1 - MIN_CROPPED_SIDE) * side for side in (width, height))
        left, top = left * (1 - width), top * (1 - height)
        return View((left, top, left + width, top + height), mirror < 0.5)


@dataclass(frozen=True)
class Input:
    """The pack's preprocessing, under the names of its specification."""

    size: int
    fit: Literal["stretch", "corner"] = "stretch"
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[float, float, float] = (0.229, 0.224, 0.225)

    def read(self, paths: Sequence[str], views: Sequence[View] | None = None) -> Tensor:
        """Normalised photos, as `[photo, channel, row, column]`."""
        pixels = np.stack(list(DECODERS.map(self.read_bytes, paths, views or repeat(View()))))
        photos = torch.from_numpy(pixels).to(DEVICE).permute(0, 3, 1, 2).float()
        mean, deviation = torch.tensor([self.mean, self.deviation], device=DEVICE)[..., None, None]
        return photos.sub_(255 * mean).div_(255 * deviation)

    def read_bytes(self, path: str, view: View) -> NDArray[np.uint8]:
        image = upright_over_white(path)
        left, top, right, bottom = (a * b for a, b in zip(view.box, image.size * 2, strict=True))
        size = (self.size, self.size)
        if self.fit == "corner":
            factor = self.size / max(right - left, bottom - top)
            size = (max(round((right - left) * factor), 1), max(round((bottom - top) * factor), 1))
        image = image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
        canvas = Image.new("RGB", (self.size,) * 2, tuple(round(255 * m) for m in self.mean))
        canvas.paste(ImageOps.mirror(image) if view.is_mirrored else image)
        return np.asarray(canvas)


def upright_over_white(path: str) -> Image.Image:
    """A photo as the runtime sees it."""
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
