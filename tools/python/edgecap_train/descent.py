"""The one training loop: seeded, shared between processes, and resumable at each epoch."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from . import files, workers
from .workers import DEVICE

# An epoch of a small set is only a few steps, so such a set is gone through several times in one.
MIN_STEPS_IN_EPOCH = 40


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    seed: int
    chunk_size: int | None = None
    """How many examples go through the model at once, if not a process's whole share."""
    slower: tuple[nn.Module, float] | None = None
    """A part of the model that has a learning rate of its own."""


@dataclass(frozen=True)
class Chunk:
    """The examples whose losses are wanted, the whole batch that they are from, and its epoch."""

    examples: Tensor
    batch: Tensor
    epoch: int


def descend(
    model: nn.Module,
    losses_of: Callable[[Chunk], Tensor],
    examples: Tensor,
    recipe: Recipe,
    path: Path,
) -> None:
    """Minimises the mean loss of `examples`, and keeps its progress in `path`.

    Processes split each batch between them, so their number changes neither the steps nor their
    size.
    """
    batch_size = min(recipe.batch_size, len(examples))
    batches = len(examples) // batch_size
    passes = math.ceil(MIN_STEPS_IN_EPOCH / batches)
    parameters = [each for each in model.to(DEVICE).parameters() if each.requires_grad]
    part, its_rate = recipe.slower or (nn.Identity(), recipe.learning_rate)
    slow = set(part.parameters())
    groups = [{"params": [p for p in parameters if (p in slow) == kind]} for kind in (False, True)]
    optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [recipe.learning_rate, its_rate], recipe.epochs * passes * batches, pct_start=0.1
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

    gradients = [torch.zeros_like(parameter) for parameter in parameters]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    model.train()
    for epoch in range(finished + 1, recipe.epochs + 1):
        # Seeding each epoch makes a resumed run the same as one that never stopped.
        torch.manual_seed(recipe.seed * 1009 + epoch)
        orders = [torch.randperm(len(examples))[: batches * batch_size] for _ in range(passes)]
        label = f"{path.stem}, epoch {epoch} of {recipe.epochs}"
        total = torch.zeros((), device=DEVICE)
        for batch in workers.progress(examples[torch.cat(orders)].split(batch_size), label):
            optimiser.zero_grad(set_to_none=False)
            for own in workers.share(batch).split(recipe.chunk_size or batch_size):
                loss = losses_of(Chunk(own, batch, epoch)).sum() / batch_size
                torch.autograd.backward(loss)
                total += loss.detach()
            workers.add_up(gradients)
            optimiser.step()
            schedule.step()
        workers.add_up([total])
        if not total.isfinite():
            raise SystemExit(f"{label}: the loss is no longer a number")
        if workers.IS_LEADER:
            progress = {
                "epochs": epoch,
                "model": model.state_dict(),
                "optimiser": optimiser.state_dict(),
                "schedule": schedule.state_dict(),
            }
            files.save(path, progress)
        workers.report(f"{label}: loss {total / (passes * batches):.3f}")
    optimiser.zero_grad()
    model.eval()
