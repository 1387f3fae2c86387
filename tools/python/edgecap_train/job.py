"""What the Rust half asks for. It has already cut the text into words and letter trigrams."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    seed: int
    backbone: str
    input_size: int
    epochs: int
    tuning_epochs: int
    teacher: str | None
    is_whole_image: bool
    words: list[str]
    """The detector's words. A word id beyond them is one that only the text tower sees."""
    trigrams: list[str]
    word_trigrams: list[list[int]]
    """By word id. An id beyond these is the unknown word."""
    photos: list[str]
    captions: list[list[list[int]]]
    """For each photo, the word ids of each caption."""
    validation_photos: list[str]

    @staticmethod
    def load(path: Path) -> "Job":
        return Job(**json.loads(path.read_bytes()))
