"""The command line."""

import argparse
import random
from pathlib import Path

import numpy as np
from PIL import Image

from . import held_out, training
from .sources import Sources, flattened

# No network's input is larger, and small files are read sooner.
MAX_SIDE = 640


def main() -> None:
    parser = argparse.ArgumentParser("make_kinds", description="Makes a folder for each kind.")
    parser.add_argument("photos", type=Path, help="a folder of ordinary photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--packages", type=Path, default="packages", help="to unpack Debian's in")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every count")
    parser.add_argument("--held-out", action="store_true", help="from other sources, for testing")
    arguments = parser.parse_args()

    sources = Sources(arguments.packages.resolve(), arguments.photos)
    for (kind, name), (count, make) in (held_out if arguments.held_out else training).PLAN.items():
        (folder := arguments.output / kind).mkdir(parents=True, exist_ok=True)
        print(f"{kind}: {name}", flush=True)
        for number in range(round(count * arguments.scale)):
            if (path := folder / f"{name}-{number}.jpg").exists():
                continue
            # A picture depends only on its name, so a run can be resumed, or scaled up.
            random.seed(f"{kind}/{path.name}")
            np.random.seed(random.getrandbits(32))
            picture = flattened(make(sources))
            picture.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BICUBIC)
            picture.save(unfinished := folder / ".new", "JPEG", quality=random.randint(70, 98))
            unfinished.replace(path)


if __name__ == "__main__":
    main()
