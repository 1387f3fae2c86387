"""Builds a release archive: the programs, the C library, their manuals and their terms."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("edgecap", "edgecap-convert", "edgecap-train")
COMPLETIONS = {
    "bash": "bash-completion/completions/edgecap",
    "fish": "fish/vendor_completions.d/edgecap.fish",
    "zsh": "zsh/site-functions/_edgecap",
}
DOCUMENTS = (
    "README.md",
    "LICENSE-*",
    "docs/*.md",
    "models/*.md",
    "samples/*",
    "weights-format/*.md",
)
# Cargo's name for each library, and the names that it is installed under.
LIBRARIES = {
    "libedgecap_c.a": ["libedgecap.a"],
    "libedgecap_c.so": ["libedgecap.so.0", "libedgecap.so"],
    "libedgecap_c.dylib": ["libedgecap.dylib"],
    **{name: [name] for name in ("edgecap_c.lib", "edgecap_c.dll", "edgecap_c.dll.lib")},
}
PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..

Name: edgecap
Description: Turns a photo into a sentence, on the device
Version: {version}
Cflags: -I${{prefix}}/include
Libs: -L${{prefix}}/lib -ledgecap
Libs.private: -lm -ldl -lpthread
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.decode()


def place(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def notices(packages: list[dict[str, Any]], target: str) -> str:
    """The licence files of each crate that is linked in."""
    tree = output(
        "cargo", "tree", "--locked", "--edges=normal", "--prefix=none", "--target", target
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    sections = []
    for package in packages:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            files = sorted(Path(package["manifest_path"]).parent.iterdir())
            prefixes = ("LICEN", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
            terms = [path for path in files if path.name.upper().startswith(prefixes)]
            texts = [path.read_text("utf-8", "replace") for path in terms if path.is_file()]
            heading = "{name} {version}, under {license}: {repository}".format_map(package)
            sections.append("\n\n".join([f"{'=' * 80}\n{heading}", *texts]))
    return "\n".join(sections)


def add_programs_and_libraries(folder: Path, built: Path, version: str) -> None:
    for path in built.iterdir():
        if path.is_file() and path.name.removesuffix(".exe") in PROGRAMS:
            shutil.copy(path, place(folder / "bin" / path.name))
        elif names := LIBRARIES.get(path.name):
            shutil.copy(path, place(folder / "lib" / names[0]))
            for alias in names[1:]:
                (folder / "lib" / alias).symlink_to(names[0])
    shutil.copytree(ROOT / "tools/c/include", folder / "include")
    place(folder / "lib/pkgconfig/edgecap.pc").write_text(PKG_CONFIG.format(version=version))


def add_manuals(share: Path) -> None:
    # The host's own build writes these, since a cross-compiled one could not run.
    edgecap = ("cargo", "run", "--quiet", "--release", "--locked", "--")
    (share / "man/man1").mkdir(parents=True)
    output(*edgecap, "manual", share / "man/man1")
    for shell, name in COMPLETIONS.items():
        place(share / name).write_text(output(*edgecap, "completions", shell), "utf-8")
    for path in (path for pattern in DOCUMENTS for path in ROOT.glob(pattern)):
        shutil.copy(path, place(share / "doc/edgecap" / path.relative_to(ROOT)))
    shutil.copytree(ROOT / "tools/c/examples", share / "doc/edgecap/examples")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", help="such as aarch64-unknown-linux-gnu [default: this machine]"
    )
    cross = parser.parse_args().target
    target = cross or output("rustc", "--print", "host-tuple").strip()
    output("cargo", "build", "--release", "--locked", *([f"--target={cross}"] if cross else []))
    metadata = json.loads(
        output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target)
    )
    version = next(each["version"] for each in metadata["packages"] if each["name"] == "edgecap")
    name, build_folder = f"edgecap-{version}-{target}", Path(metadata["target_directory"])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, name)
        add_programs_and_libraries(folder, build_folder / (cross or "") / "release", version)
        add_manuals(folder / "share")
        third_party = folder / "share/doc/edgecap/THIRD-PARTY.txt"
        third_party.write_text(notices(metadata["packages"], target), "utf-8")
        kind = "zip" if "windows" in target else "gztar"
        print(shutil.make_archive(str(build_folder / name), kind, temporary, name))


if __name__ == "__main__":
    main()
