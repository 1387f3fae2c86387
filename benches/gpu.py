"""Times networks on one GPU: in edgecap, in ncnn's Vulkan back end, and in PyTorch on CUDA.
Each time runs from a picture in the host's memory to all the results there."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import run_ncnn
from pack import Network, Run
from to_ncnn import Ncnn
from turns import PHOTOS, ROOT, Timed, build, take_turns, timed, worker

TINY = ROOT / "models/tiny.ecap"
OURS, CAPTION = "edgecap", "edgecap, whole caption"
MAX_ERROR = 0.01

Ask = Callable[[str], Any]


def compare(arguments: argparse.Namespace, model: str, folder: Path) -> None:
    pack = find_pack(arguments.worker, model, folder)
    network = Network(pack)
    picture = network.picture(PHOTOS[-1])
    network.pixels(PHOTOS[-1]).tofile(folder / "pixels")
    start = partial(worker, arguments.worker, pack, folder / "pixels", 2)
    with start("exact", "cpu") as cpu:
        expected = np.array(cpu("words"))

    with ExitStack() as stack:
        ours = {OURS: stack.enter_context(start("fast", arguments.device))}
        adapter = ours[OURS]("adapter")
        for name, precision, limit in variants(adapter):
            ours[name] = stack.enter_context(start(precision, arguments.device + limit))
        others = dict(ncnn_runs(network, adapter["name"], folder)) | dict(torch_runs(network))
        words = {name: np.array(ask("words")) for name, ask in ours.items()}
        words |= {name: run(picture) for name, run in others.items()}
        errors = {name: np.abs(found - expected).max() for name, found in words.items()}

        engines: dict[str, Timed] = {name: partial(ask, "network") for name, ask in ours.items()}
        engines |= {name: timed(run, picture) for name, run in others.items()}
        if not model.startswith("random:"):
            engines[CAPTION] = partial(ours[OURS], f"caption {PHOTOS[-1]}")
        times = take_turns(engines, arguments.turns)
        print(f"\n{model} on {adapter['name']}")
        report(times, errors, network.flops, ours[OURS]("peaks"))
        for name, microseconds in ours[OURS]("layers") if arguments.layers else []:
            print(f"{name:<50}{microseconds:>10.1f} µs")
    if wrong := [name for name in ours if not errors[name] < MAX_ERROR]:
        sys.exit(f"{wrong} disagree with the CPU")


def find_pack(program: str, model: str, folder: Path) -> Path:
    if not model.startswith("random:"):
        return Path(model)
    pack = folder / "random.ecap"
    subprocess.run([program, "random", TINY, model.removeprefix("random:"), pack], check=True)
    return pack


def variants(adapter: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    if adapter["matrices"]:
        yield "edgecap, cooperative matrices", "fast", "/all"
    if adapter["halves"]:
        yield "edgecap, fp16", "fast", "/halves"
    yield "edgecap, no optional feature", "fast", "/downlevel"
    yield "edgecap --precision exact", "exact", ""


def ncnn_runs(network: Network, adapter: str, folder: Path) -> Iterator[tuple[str, Run]]:
    if (gpu := run_ncnn.gpu_named(adapter)) is None:
        return print(f"ncnn does not find {adapter}")
    model = Ncnn(network)
    # It waits for the GPU once for each blob that is read.
    results = [model.joined_outputs()]
    model.save(folder / "ncnn")
    for precision in ("fp16", "f32"):
        net = run_ncnn.load(folder / "ncnn", 2, precision, gpu)
        run = partial(run_ncnn.extract, net, results, lambda blobs: blobs[0][: network.words])
        yield f"ncnn {precision}", run


def torch_runs(network: Network) -> Iterator[tuple[str, Run]]:
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        from to_torch import Torch

        model = Torch(network)
        yield "PyTorch on CUDA, fp16", model.eager()
        yield "PyTorch on CUDA, fp16, as a graph", model.graphed()


def report(
    times: dict[str, float], errors: dict[str, float], flops: int, peaks: list[tuple[str, float]]
) -> None:
    print(f"{'':<36}{'ms':>10}  over ours  GFLOP/s  largest error in a word's probability")
    for name, milliseconds in times.items():
        rate = f"{flops / milliseconds / 1e6:>9.0f}{errors[name]:>8.4f}" if name in errors else ""
        print(f"{name:<36}{milliseconds:>10.3f}{milliseconds / times[OURS]:>10.2f}x{rate}")
    for arithmetic, peak in peaks:
        share = flops / times[OURS] / 1e6 / peak
        print(f"The peak in {arithmetic} is {peak:.0f} GFLOP/s, and edgecap has {share:.0%} of it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [str(TINY), "random:base", "random:paper"]
    parser.add_argument("models", nargs="*", default=usual, help="packs, or random:base|paper")
    parser.add_argument("--device", default="vulkan")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--layers", action="store_true", help="time each dispatch too")
    parser.add_argument("--worker", help="one that was built elsewhere")
    arguments = parser.parse_args()
    arguments.worker = arguments.worker or build()["worker"]
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            compare(arguments, model, Path(folder))


if __name__ == "__main__":
    main()
