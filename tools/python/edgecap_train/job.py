"""What the Rust half asks for. It has already cut the text into words and letter trigrams."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    name: str
    seed: int
    epochs: int
    input_size: int
    words: list[str]
    """The detector's words. A word id beyond them is one that only the text tower sees."""
    trigrams: list[str]
    word_trigrams: list[list[int]]
    """By word id. An id beyond these is the unknown word."""
    photos: list[str]
    captions: list[list[list[int]]]
    """For each photo, the word ids of each caption."""

    @staticmethod
    def load(path: Path) -> "Job":
        return Job(**json.loads(path.read_bytes()))
