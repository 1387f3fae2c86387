"""The deep multimodal similarity model: two towers that map photos and sentences into one space."""

from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .descent import Chunk, Recipe, descend
from .job import Job
from .workers import DEVICE, mixed_precision, share

IMAGE_HIDDEN = 384
TEXT_HIDDEN = 192
EMBEDDING = 192
WINDOW = 3
# The paper's factor on the cosine, inside the softmax.
GAMMA = 10.0
BATCH_CAPTIONS = 256
MAX_WORDS = 24
PADDING = -1


def image_tower(inputs: int) -> nn.Sequential:
    """Three tanh layers. They are 1x1 convolutions, as they will be in the pack."""
    # Over VGG's wide fc7, a full first layer would be a fifth of all that ships with the tool.
    first = IMAGE_HIDDEN if inputs <= 2048 else IMAGE_HIDDEN // 2
    widths = pairwise([inputs, first, IMAGE_HIDDEN, EMBEDDING])
    return nn.Sequential(*(layer for a, b in widths for layer in (nn.Conv2d(a, b, 1), nn.Tanh())))


class TextTower(nn.Module):
    """Letter trigrams, a convolution over three words, the maximum, and a fully connected layer."""

    def __init__(self, trigrams: int, word_trigrams: list[list[int]]) -> None:
        super().__init__()
        self.convolution = nn.Parameter(torch.randn(trigrams, WINDOW * TEXT_HIDDEN) * 0.02)
        self.convolution_bias = nn.Parameter(torch.zeros(TEXT_HIDDEN))
        self.projection = nn.Parameter(torch.randn(TEXT_HIDDEN, EMBEDDING) / TEXT_HIDDEN**0.5)
        self.projection_bias = nn.Parameter(torch.zeros(EMBEDDING))
        # The last row has no trigrams. It serves both the padding and the unknown word.
        rows = [torch.tensor(row, dtype=torch.long) for row in [*word_trigrams, []]]
        self.spellings = nn.Buffer(pad_sequence(rows, True, PADDING), persistent=False)

    def forward(self, sentences: Tensor) -> Tensor:
        """From word ids as `[sentence, position]`, with `PADDING` after the end."""
        words, places = F.pad(sentences, (1, 1), value=PADDING).unique(return_inverse=True)
        spellings = self.spellings[words.clamp(max=len(self.spellings) - 1)]
        is_trigram = (spellings != PADDING).float()
        responses = F.embedding_bag(
            spellings.clamp(min=0), self.convolution, mode="sum", per_sample_weights=is_trigram
        )
        sums = sum(
            (
                F.embedding(places[:, offset : offset + sentences.shape[1]], response)
                for offset, response in enumerate(responses.chunk(WINDOW, dim=1))
            ),
            self.convolution_bias,
        )
        strongest = sums.masked_fill((sentences == PADDING)[..., None], -torch.inf).max(1).values
        return torch.tanh(torch.tanh(strongest) @ self.projection + self.projection_bias)


def embed(towers: nn.ModuleDict, scenes: Tensor) -> Tensor:
    return torch.flatten(towers["image_tower"](scenes[..., None, None]), 1)


def train(scenes: Tensor, job: Job, folder: Path) -> nn.ModuleDict:
    """Teaches each photo to pick its caption from those of a batch."""
    owners = torch.tensor([photo for photo, captions in enumerate(job.captions) for _ in captions])
    rows = [torch.tensor(words[:MAX_WORDS]) for captions in job.captions for words in captions]
    sentences, owners = pad_sequence(rows, True, PADDING).to(DEVICE), owners.to(DEVICE)
    torch.manual_seed(job.seed)
    images, texts = image_tower(scenes.shape[1]), TextTower(len(job.trigrams), job.word_trigrams)
    towers = nn.ModuleDict({"image_tower": images, "text_tower": texts})

    def softmax_losses(chunk: Chunk) -> Tensor:
        photos, right = owners[chunk.examples], share(torch.arange(len(chunk.batch), device=DEVICE))
        with mixed_precision():
            photo_vectors = embed(towers, F.dropout(scenes[photos], 0.3))
        cosines = F.normalize(photo_vectors.float()) @ F.normalize(texts(sentences[chunk.batch])).T
        # Another caption of the same photo is no negative.
        is_sibling = (photos[:, None] == owners[chunk.batch]).scatter(1, right[:, None], False)
        logits = (GAMMA * cosines).masked_fill(is_sibling, -torch.inf)
        return F.cross_entropy(logits, right, reduction="none")

    recipe = Recipe(job.epochs, BATCH_CAPTIONS, learning_rate=1e-3, weight_decay=0.1, seed=job.seed)
    descend(towers, softmax_losses, torch.arange(len(sentences)), recipe, folder / "dmsm.pt")
    return towers
