"""Saving tensors so that an interruption never leaves half a file."""

import io
import os
from pathlib import Path
from typing import Any

import torch


def save(path: Path, contents: object) -> None:
    # Left to write a file itself, PyTorch reports a full disk as an "unexpected pos".
    buffer, partial = io.BytesIO(), path.with_name(path.name + ".partial")
    torch.save(contents, buffer)
    try:
        with partial.open("wb") as file:
            file.write(buffer.getbuffer())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    partial.replace(path)


def load(path: Path) -> Any:
    """Maps the tensors, so that they take memory only while they are in use."""
    return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
