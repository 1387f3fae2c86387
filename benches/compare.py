"""Times a pack's network in edgecap, ONNX Runtime, OpenVINO and ncnn, with the same weights, photo
and threads, and then edgecap's whole caption."""

import argparse
import sys
import tempfile
import zlib
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from pack import Network, Run
from peers import Peers
from PIL import Image
from turns import PHOTOS, ROOT, Timed, build, take_turns, timed, worker

OURS, EXACT, CAPTION = "edgecap", "edgecap --precision exact", "edgecap, whole caption from 640x480"
MOBILENET_SIDE = 384


def compare(arguments: argparse.Namespace, program: str, threads: int, folder: Path) -> None:
    network = Network(arguments.model)
    picture, peers = network.picture(PHOTOS[-1]), peers_of(network)
    network.pixels(PHOTOS[-1]).tofile(folder / "pixels")
    Image.open(PHOTOS[-1]).resize((640, 480)).save(folder / "photo.jpg", quality=90)
    floats: dict[str, Run] = dict(peers.in_floats(threads))
    others = floats | dict(peers.in_int8(threads))

    with ExitStack() as stack:
        start = partial(worker, program, arguments.model, folder / "pixels", threads)
        fast = stack.enter_context(start("fast", arguments.device))
        exact = stack.enter_context(start("exact", arguments.device))
        words = {name: run(picture).ravel().copy() for name, run in others.items()}
        words |= {OURS: np.array(fast("words")), EXACT: np.array(exact("words"))}
        errors = {name: np.abs(found - words[EXACT]).max() for name, found in words.items()}
        if wrong := [name for name in errors if name.endswith("f32") and not errors[name] < 0.01]:
            sys.exit(f"{wrong} disagree with edgecap, so their times cannot be compared")

        # edgecap's times include normalising the picture, and the peers' do not.
        engines: dict[str, Timed] = {OURS: partial(fast, "network")}
        engines |= {EXACT: partial(exact, "network")}
        engines |= {name: timed(run, picture) for name, run in others.items()}
        engines[CAPTION] = partial(fast, f"caption {folder / 'photo.jpg'}")
        if any(kind == "gate" for kind, _ in network.operators):
            larger = Network(arguments.model, MOBILENET_SIDE)
            for name, run in peers_of(larger).in_floats(threads):
                engines[f"{name} at {MOBILENET_SIDE} px"] = timed(run, larger.picture(PHOTOS[-1]))
        times = take_turns(engines, arguments.turns)
        share = fast("ideal") / threads / times[OURS]

    best = min(floats, key=times.__getitem__)
    print(f"\n{arguments.model.name} on {arguments.device}, threads: {threads}")
    print(f"{'':<38}{'ms':>9}  over ours  largest error in a word's probability")
    for name, milliseconds in times.items():
        error = f"{errors[name]:>8.4f}" if name in errors else ""
        print(f"{name:<38}{milliseconds:>9.2f}{milliseconds / times[OURS]:>10.2f}x{error}")
    print(
        f"edgecap has {times[best] / times[OURS]:.2f}x the speed of {best}, the fastest in floats"
    )
    print(f"Its multiplies run at {share:.0%} of the peak that their instructions reach here")


def peers_of(network: Network) -> Peers:
    photos = [network.picture(photo) for photo in PHOTOS]
    samples = photos + [np.ascontiguousarray(photo[..., ::-1]) for photo in photos]
    name = f"{zlib.crc32(network.bytes.data):08x}-{network.side}"
    return Peers(network, samples, ROOT / "target/peers" / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ROOT / "models/tiny.ecap")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--device", default="cpu", help="cpu, or an instruction set such as AVX2")
    arguments = parser.parse_args()
    program = build()["worker"]
    with tempfile.TemporaryDirectory() as folder:
        for threads in arguments.threads:
            compare(arguments, program, threads, Path(folder))


if __name__ == "__main__":
    main()
