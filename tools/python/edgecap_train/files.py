"""Saving tensors so that an interruption never leaves half a file."""

from pathlib import Path
from typing import Any

import torch


def save(path: Path, contents: object) -> None:
    partial = path.with_name(path.name + ".partial")
    torch.save(contents, partial)
    partial.replace(path)


def load(path: Path) -> Any:
    """Maps the tensors, so that they take memory only while they are in use."""
    return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
