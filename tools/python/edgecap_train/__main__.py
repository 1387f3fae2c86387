"""The commands that edgecap-train calls. See `tools/src/train/networks.rs` for the other side."""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = {"numpy": "numpy", "PIL": "pillow", "timm": "timm", "torch": "torch", "tqdm": "tqdm"}


def check() -> None:
    """Fails at once, and not after minutes of work, if a package is missing."""
    if missing := [package for module, package in PACKAGES.items() if find_spec(module) is None]:
        sys.exit(f"{sys.executable} lacks packages: pip install {' '.join(missing)}")


def train(folder: Path, feature_cache: Path) -> None:
    """Turns `job.json` into `networks.pt` and `held-out.pt`, all in one folder."""
    from . import backbone, checkpoint, detector, dmsm, files
    from .job import Job

    job = Job.load(folder / "job.json")
    pretrained = backbone.load_pretrained()
    features = backbone.extract_features(pretrained, job, feature_cache)
    logits = detector.held_out_logits(pretrained, features, job, folder)
    files.save(folder / "held-out.pt", {"logits": logits.half()})
    word_detector = detector.train_final(pretrained, features, job, folder)
    towers = dmsm.train(detector.scene_vectors(word_detector, features), job, folder)
    files.save(folder / "networks.pt", checkpoint.assemble(job, pretrained, word_detector, towers))


def finish(networks: Path, language: Path, output: Path) -> None:
    """Adds the language stages, so that the checkpoint alone makes a whole pack."""
    from . import checkpoint, files

    files.save(output, checkpoint.with_language(files.load(networks), language.read_bytes()))


def main() -> None:
    command, *arguments = sys.argv[1:]
    paths = map(Path, arguments)
    try:
        match command:
            case "check":
                check()
            case "train":
                train(*paths)
            case "finish":
                finish(*paths)
            case _:
                sys.exit(f"unknown command {command!r}")
    except KeyboardInterrupt:
        sys.exit("interrupted: the same command will carry on from here")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
