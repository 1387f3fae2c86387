"""The one training loop: seeded, with progress, and resumable at each epoch."""

import copy
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from . import files

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# An epoch of a small set is only a few steps, so such a set is gone through several times in one.
MIN_STEPS_IN_EPOCH = 40


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    seed: int


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than float32."""
    if DEVICE.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_native)


def descend(
    model: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: Tensor,
    recipe: Recipe,
    path: Path,
) -> None:
    """Minimises `loss_of` over batches of `examples`, and keeps its progress in `path`."""
    batch_size = min(recipe.batch_size, len(examples))
    batches = len(examples) // batch_size
    passes = math.ceil(MIN_STEPS_IN_EPOCH / batches)
    optimiser = torch.optim.AdamW(
        model.to(DEVICE).parameters(), weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.epochs * passes * batches, pct_start=0.1
    )

    finished = 0
    if path.exists():
        state = files.load(path)
        finished = state["epochs"]
        model.load_state_dict(state["model"])
        # A copy, since the optimiser would otherwise keep the file mapped while it is replaced.
        optimiser.load_state_dict(copy.deepcopy(state["optimiser"]))
        schedule.load_state_dict(state["schedule"])
        del state

    model.train()
    for epoch in range(finished + 1, recipe.epochs + 1):
        # Seeding each epoch makes a resumed run the same as one that never stopped.
        torch.manual_seed(recipe.seed * 1009 + epoch)
        orders = [torch.randperm(len(examples))[: batches * batch_size] for _ in range(passes)]
        label, total = f"  {path.stem}, epoch {epoch} of {recipe.epochs}", 0.0
        for batch in tqdm(torch.cat(orders).split(batch_size), label, leave=False, disable=None):
            loss = loss_of(examples[batch])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total += loss.item()
        progress = {
            "epochs": epoch,
            "model": model.state_dict(),
            "optimiser": optimiser.state_dict(),
            "schedule": schedule.state_dict(),
        }
        files.save(path, progress)
        print(f"{label}: loss {total / (passes * batches):.3f}", file=sys.stderr)
    model.eval()
