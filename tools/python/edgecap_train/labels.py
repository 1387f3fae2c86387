"""What the detector should say of each training photo, by its captions and by a teacher."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from . import files
from .job import Job
from .workers import DEVICE

# How many captions a teacher's opinion is worth.
TEACHER_CAPTIONS = 5


@dataclass(frozen=True)
class Lessons:
    """A teacher's view of photos, from a detector that never saw their captions."""

    is_known: Tensor
    """For each photo. A slow teacher may have seen only some, and the others' rows mean nothing."""
    rates: Tensor
    summaries: Tensor
    """Of unit length, once what all photos share is taken out."""

    @staticmethod
    def load(path: Path, job: Job) -> "Lessons":
        teacher = files.load(path)
        places = {photo: place for place, photo in enumerate(teacher["paths"])}
        is_known = torch.tensor([photo in places for photo in job.photos])
        if teacher["words"] != job.words or not is_known.any():
            raise SystemExit(f"{path}: train the teacher on the same captions and photos")
        order = torch.tensor([places.get(photo, 0) for photo in job.photos])
        summaries = teacher["summaries"].float()
        return Lessons(
            is_known,
            teacher["logits"][order].float().sigmoid().to(DEVICE),
            F.normalize(summaries[order] - summaries.mean(0)).to(DEVICE),
        )


@dataclass(frozen=True)
class Labels:
    rates: Tensor
    """`[photo, word]`: the share of captions that use the word.

    Unlike "any caption uses it", this means the same for a photo with one caption as with five.
    """
    weights: Tensor

    @staticmethod
    def of(job: Job, lessons: Lessons | None) -> "Labels":
        uses = np.zeros((len(job.photos), len(job.words)), np.float32)
        for row, captions in zip(uses, job.captions, strict=True):
            for caption in captions:
                row[[word for word in set(caption) if word < len(job.words)]] += 1
        sums = torch.from_numpy(uses).to(DEVICE)
        counts = torch.tensor([len(captions) for captions in job.captions], device=DEVICE)
        if lessons:
            worth = TEACHER_CAPTIONS * lessons.is_known.to(DEVICE)
            sums, counts = sums + worth[:, None] * lessons.rates, counts + worth
        # More captions make a surer label, though less than in proportion: they share a photo.
        return Labels(sums / counts[:, None], counts.sqrt() / counts.sqrt().mean())
