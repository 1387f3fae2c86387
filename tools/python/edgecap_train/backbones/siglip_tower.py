"""SigLIP's vision tower, with the names that its publisher gave the weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH = 768
HEADS = 12
LAYERS = 12
PATCH = 16
GRID = 14
EPSILON = 1e-6


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """On a CPU this beats PyTorch's fused attention, for so few patches."""
    queries, keys, values = (
        part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in (queries, keys, values)
    )
    shares: Tensor = (queries / queries.shape[-1] ** 0.5 @ keys.mT).softmax(-1)
    return (shares @ values).transpose(1, 2).flatten(2)


class Perceptron(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        # SigLIP has the tanh form. The other is within 0.0005 of it, and far faster on a CPU.
        return self.fc2.forward(F.gelu(self.fc1(tokens)))


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(WIDTH, WIDTH) for _ in range(4)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        mixed = attend(self.q_proj(tokens), self.k_proj(tokens), self.v_proj(tokens))
        return self.out_proj.forward(mixed)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1, self.self_attn = nn.LayerNorm(WIDTH, EPSILON), SelfAttention()
        self.layer_norm2, self.mlp = nn.LayerNorm(WIDTH, EPSILON), Perceptron()

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.self_attn.forward(self.layer_norm1(tokens))
        return tokens + self.mlp.forward(self.layer_norm2(tokens))


class PoolingHead(nn.Module):
    """One learnt query attends to every patch."""

    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.layernorm, self.mlp = nn.LayerNorm(WIDTH, EPSILON), Perceptron()

    def forward(self, tokens: Tensor) -> Tensor:
        # Calling `self.attention` would copy its weights once for each patch.
        sources = (self.probe.expand(len(tokens), 1, WIDTH), tokens, tokens)
        weights, biases = self.attention.in_proj_weight, self.attention.in_proj_bias
        projected = map(F.linear, sources, weights.chunk(3), biases.chunk(3))
        pooled = self.attention.out_proj.forward(attend(*projected))
        return pooled + self.mlp.forward(self.layernorm(pooled))


class VisionTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embeddings = nn.ModuleDict(
            {
                "patch_embedding": nn.Conv2d(3, WIDTH, PATCH, PATCH),
                "position_embedding": nn.Embedding(GRID * GRID, WIDTH),
            }
        )
        self.encoder = nn.ModuleDict({"layers": nn.Sequential(*(Layer() for _ in range(LAYERS)))})
        self.post_layernorm = nn.LayerNorm(WIDTH, EPSILON)
        self.head = PoolingHead()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The patches as `[photo, patch, channel]`, and their summary as `[photo, 1, channel]`."""
        patches = self.embeddings["patch_embedding"](pixels).flatten(2).mT
        tokens = patches + self.get_parameter("embeddings.position_embedding.weight")
        tokens = self.post_layernorm(self.encoder["layers"](tokens))
        return tokens, self.head(tokens)
