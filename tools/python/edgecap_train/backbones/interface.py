"""What the trainer needs of a backbone."""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from ..detector import Detector
from ..photos import Input
from ..workers import DEVICE, HAS_BFLOAT16


class Backbone(nn.Module, ABC):
    """The layers below the detector. Its weights keep the names that their publisher gave them."""

    REPOSITORY: ClassVar[str]
    REVISION: ClassVar[str]
    CPU_CHUNK_SIZE: ClassVar[int]
    """How many photos' activations stay in a processor's cache."""
    TUNING_RATE: ClassVar[float]

    input: Input

    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.input = Input(input_size)

    @abstractmethod
    def forward(self, pixels: Tensor) -> Tensor:
        """Features as `[photo, cell, channel]`."""

    @abstractmethod
    def new_detector(self, words: int) -> Detector:
        """An untrained detector for those features."""

    def summarise(self, features: Tensor) -> Tensor:
        """One vector for each photo, which a student learns to predict."""
        return features.float().mean(1)

    def tuning_size(self, is_last_epoch: bool) -> int:
        """The side of the pictures that fine-tune it."""
        return self.input.size

    def round_as_in_pack(self) -> None:
        """Moves the weights to those that a pack will hold, where the difference would show."""

    @property
    def chunk_size(self) -> int:
        return self.CPU_CHUNK_SIZE * (1 if DEVICE.type == "cpu" else 8)

    def for_inference(self) -> "Backbone":
        """A copy in the device's fastest arithmetic."""
        return copy.deepcopy(self).to(DEVICE, torch.bfloat16 if HAS_BFLOAT16 else torch.float32)

    def published_weights(self) -> dict[str, Tensor]:
        file = hf_hub_download(self.REPOSITORY, "model.safetensors", revision=self.REVISION)
        return load_file(file)

    def adopt(self, weights: dict[str, Tensor]) -> None:
        """Takes those of the weights that it has a place for."""
        self.load_state_dict({name: weights[name] for name in self.state_dict()}, assign=True)
        self.eval().requires_grad_(False)
