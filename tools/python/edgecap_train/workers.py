"""This process's place among those that torchrun started, which is alone if it did not."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from tqdm import tqdm

T = TypeVar("T")

RANK = int(os.environ.get("RANK", "0"))
COUNT = int(os.environ.get("WORLD_SIZE", "1"))
IS_LEADER = RANK == 0
if torch.cuda.is_available():
    DEVICE = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    HAS_BFLOAT16 = torch.cuda.is_bf16_supported(including_emulation=False)
else:
    DEVICE = torch.device("cpu")
    HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


@contextmanager
def joined() -> Iterator[None]:
    if DEVICE.type == "cuda":
        torch.cuda.set_device(DEVICE)
    if COUNT > 1:
        backend = "cpu:gloo,cuda:nccl" if DEVICE.type == "cuda" else "gloo"
        # One process may have a long share of the features left when the others have none.
        dist.init_process_group(backend, timeout=timedelta(hours=6))
    yield
    if COUNT > 1:
        dist.destroy_process_group()


def share(batch: Tensor) -> Tensor:
    """This process's part of a batch that all have."""
    return batch[RANK::COUNT]


def add_up(tensors: Sequence[Tensor]) -> None:
    """Replaces each tensor with its sum over the processes, in one exchange."""
    if COUNT > 1:
        sums = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(sums)
        for tensor, total in zip(tensors, sums.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(total.view(tensor.shape))


def meet() -> None:
    """Waits for the others, so that each can read the files that the others wrote."""
    add_up([torch.zeros(1)])


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than float32."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=HAS_BFLOAT16)


def progress(items: Iterable[T], label: str) -> Iterable[T]:
    return tqdm(items, f"  {label}", leave=False, disable=None if IS_LEADER else True)


def report(line: str) -> None:
    if IS_LEADER:
        tqdm.write(f"  {line}", sys.stderr)
