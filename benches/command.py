"""Times the edgecap command as users meet it: starting, large and odd files, and folders."""

import argparse
import io
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from turns import ROOT, Timed, build, take_turns, timed

FILES = {
    "160x120.jpg": (160, 120),
    "640x480.jpg": (640, 480),
    "4032x3024.jpg": (4032, 3024),
    "4032x3024-progressive.jpg": (4032, 3024),
    "16000x3600.jpg": (16000, 3600),
    "1920x1080.png": (1920, 1080),
    "3840x2160.png": (3840, 2160),
    "1920x1080.webp": (1920, 1080),
}
FOLDER_SECONDS = 3


def make_file(path: Path, size: tuple[int, int]) -> None:
    """With grain, since a smooth enlargement would decode far sooner than a camera's photo."""
    photo = Image.open(ROOT / "samples/coffee.jpg").resize(size)
    grain = np.random.default_rng(0).integers(0, 14, (size[1], size[0], 1), np.uint8)
    if path.suffix == ".png":
        photo.convert("RGBA").save(path, compress_level=1)
    else:
        grainy = Image.fromarray(np.minimum(np.asarray(photo), 240) + grain)
        grainy.save(path, quality=92, progressive="progressive" in path.name)


def peak_megabytes(command: list[str]) -> float:
    # A child of this process would be charged with the memory that it had before its exec.
    measured = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=True)
    return int(measured.stderr.split()[-1]) * 1024 / 1e6


def warm(describe: list[str], path: Path) -> tuple[Timed, Callable[[], object]]:
    """Asks a resident process, and says how to end it."""
    command, pipe = [*describe, "--json", "--files-from", "-"], subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def ask() -> float:
        assert process.stdin and process.stdout
        print(path, file=process.stdin, flush=True)
        return float(json.loads(process.stdout.readline())["ms"]["total"])

    ask()
    return ask, process.communicate


def run(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def time_file(describe: list[str], path: Path, turns: int) -> float:
    ask, end = warm(describe, path)
    data, once = path.read_bytes(), [*describe, str(path)]
    pillow = timed(lambda: Image.open(io.BytesIO(data)).load())
    times = take_turns({"warm": ask, "cold": timed(run, once), "pillow": pillow}, turns)
    end()
    figures = [len(data) / 1e6, *times.values(), peak_megabytes(once)]
    print(f"{path.name:<26}" + "".join(f"{figure:>10.1f}" for figure in figures))
    return times["warm"]


def time_folder(describe: list[str], photo: Path, count: int, turns: int) -> None:
    (folder := photo.with_name("folder")).mkdir()
    for number in range(count):
        os.link(photo, folder / f"{number}.jpg")
    every = [*describe, str(folder)]
    times = take_turns(
        {"one": timed(run, [*every, "--threads=1"]), "all": timed(run, every)}, turns
    )
    one, all_ = (count * 1000 / milliseconds for milliseconds in times.values())
    print(f"A folder of {count}: {one:.1f} a second on one thread, and {all_:.1f} on all cores")
    print(f"That is {all_ / one:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--files", nargs="+", choices=FILES, default=list(FILES))
    arguments = parser.parse_args()
    describe = [build()["edgecap"], "describe", "--always", "--model", arguments.model]
    columns = ["file MB", "warm ms", "cold ms", "Pillow ms", "peak MB"]
    print(f"{'':<26}" + "".join(f"{column:>10}" for column in columns))
    with tempfile.TemporaryDirectory() as temporary:
        usual = Path(temporary, "640x480.jpg")
        times = {}
        for name in dict.fromkeys([usual.name, *arguments.files]):
            make_file(path := Path(temporary, name), FILES[name])
            times[path] = time_file(describe, path, arguments.turns)
        time_folder(describe, usual, max(round(FOLDER_SECONDS * 1000 / times[usual]), 24), 3)


if __name__ == "__main__":
    main()
