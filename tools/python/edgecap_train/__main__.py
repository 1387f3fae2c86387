"""The commands that edgecap-train calls. See `tools/src/train/networks.rs` for the other side."""

import sys
from importlib.util import find_spec
from pathlib import Path

# timm brings huggingface_hub and safetensors.
PACKAGES = {"numpy": "numpy", "PIL": "pillow", "timm": "timm", "torch": "torch", "tqdm": "tqdm"}


def check() -> None:
    """Fails at once, and not after minutes of work, if a package is missing."""
    if missing := [package for module, package in PACKAGES.items() if find_spec(module) is None]:
        sys.exit(f"{sys.executable} lacks packages: pip install {' '.join(missing)}")


def train(folder: Path, feature_cache: Path) -> None:
    from . import training, workers

    with workers.joined():
        training.train(folder, feature_cache)


def train_towers(folder: Path, seen: Path) -> None:
    from . import training

    training.train_towers(folder, seen)


def train_kinds(networks: Path, folder: Path, feature_cache: Path) -> None:
    from . import kinds

    kinds.train(networks, folder, feature_cache)


def finish(networks: Path, name: str, language: Path, output: Path) -> None:
    """Adds the language stages, so that the checkpoint alone makes a whole pack."""
    from . import checkpoint, files

    files.save(output, checkpoint.finished(files.load(networks), name, language.read_bytes()))


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["check"]:
                check()
            case ["train", folder, feature_cache]:
                train(Path(folder), Path(feature_cache))
            case ["towers", folder, seen]:
                train_towers(Path(folder), Path(seen))
            case ["kinds", networks, folder, feature_cache]:
                train_kinds(Path(networks), Path(folder), Path(feature_cache))
            case ["finish", networks, name, language, output]:
                finish(Path(networks), name, Path(language), Path(output))
            case command:
                sys.exit(f"unknown command {command!r}")
    except KeyboardInterrupt:
        sys.exit("interrupted: the same command will carry on from here")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
