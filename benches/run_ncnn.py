"""Running a network that `to_ncnn.py` has saved."""

from collections.abc import Callable
from pathlib import Path

import ncnn
import numpy as np
from pack import Floats


def load(stem: Path, threads: int, precision: str, gpu: int | None = None) -> ncnn.Net:
    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = threads, gpu is not None
    if gpu is not None:
        net.set_vulkan_device(gpu)
    net.opt.use_bf16_storage = precision == "bf16"
    for use in ("storage", "packed", "arithmetic"):
        setattr(net.opt, f"use_fp16_{use}", precision == "fp16")
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise ValueError(f"ncnn cannot load {stem}")
    return net


def gpu_named(name: str) -> int | None:
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    return names.index(name) if name in names else None


def extract(
    net: ncnn.Net, names: list[str], summarise: Callable[[list[Floats]], Floats], picture: Floats
) -> Floats:
    # On the CPU, a layer may write over its input.
    source = ncnn.Mat(picture[0])
    with net.create_extractor() as extractor:
        extractor.input("picture", source if net.opt.use_vulkan_compute else source.clone())
        return summarise([np.array(extractor.extract(name)[1]) for name in names])
