"""Times a pack's network in edgecap and in ONNX Runtime: same weights, photo and threads.

The two take turns, so that a noisy spell on the machine slows both.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from PIL import Image
from to_onnx import Translator

ROOT = Path(__file__).resolve().parent.parent
TURNS = 15
RUNS_IN_TURN = 40
# ONNX Runtime's threads spin for a while after a run, and would take a core from edgecap.
PAUSE_SECONDS = 0.3


def take_turns(*engines: Callable[[], list[float]]) -> list[float]:
    """Each engine's median milliseconds. The first runs of a turn only warm the caches."""
    times: list[list[float]] = [[] for _ in engines]
    for _ in range(TURNS):
        for engine, own_times in zip(engines, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            own_times += engine()[5:]
    return [median(own_times) for own_times in times]


def compare(pack: Path, photo: Path, threads: int, folder: Path) -> None:
    translator = Translator(pack)
    settings = translator.network["input"]
    rgb = np.asarray(
        Image.open(photo).convert("RGB").resize((settings["width"], settings["height"]))
    )
    rgb.tofile(folder / "pixels")
    # edgecap's time includes this normalisation, and the peer's does not.
    picture = ((rgb / 255 - settings["mean"]) / settings["deviation"]).transpose(2, 0, 1)
    feed = {"picture": np.ascontiguousarray(picture[None], np.float32)}

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = translator.model().SerializeToString()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def peer() -> list[float]:
        times = []
        for _ in range(RUNS_IN_TURN):
            start = time.perf_counter()
            session.run(None, feed)
            times.append((time.perf_counter() - start) * 1000)
        return times

    command = ["cargo", "bench", "--quiet", "--bench", "network", "--"]
    command += [str(pack.resolve()), str(folder / "pixels"), str(threads)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as worker:
        requests, answers = worker.stdin, worker.stdout
        assert requests and answers
        difference = np.abs(
            session.run(None, feed)[0].ravel() - json.loads(answers.readline())
        ).max()
        if not difference < 0.01:
            sys.exit(f"the engines disagree by {difference}, so their times cannot be compared")

        def edgecap() -> list[float]:
            print(RUNS_IN_TURN, file=requests, flush=True)
            return list(json.loads(answers.readline()))

        ours, theirs = take_turns(edgecap, peer)
    print(f"{threads:>7} {ours:>10.2f} {theirs:>15.2f} {theirs / ours:>8.2f}x {difference:>11.5f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ROOT / "models/tiny.ecap")
    parser.add_argument("--photo", type=Path, default=ROOT / "samples/coffee.jpg")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()

    print(f"{arguments.model.name} against ONNX Runtime {onnxruntime.__version__}, median times")
    print("threads edgecap ms ONNX Runtime ms  speed-up  difference")
    with tempfile.TemporaryDirectory() as folder:
        for threads in arguments.threads:
            compare(arguments.model, arguments.photo, threads, Path(folder))


if __name__ == "__main__":
    main()
