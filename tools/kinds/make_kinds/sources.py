"""Real material: photos, and the pictures, documents and fonts in Debian's packages."""

import functools
import io
import os
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageFont
from playwright.sync_api import Page, sync_playwright

Colour = tuple[int, int, int]
FONTS = [
    f"fonts-{name}/**/*.?tf"
    for name in ("liberation", "roboto-unhinted", "open-sans", "lato", "urw-base35", "comic-neue")
] + ["fonts-dkg-handwriting/**/*.ttf", "fonts-lobster/**/*.otf", "fonts-league-spartan/**/*.otf"]
SCREENS = [(1280, 720), (1366, 768), (1024, 768), (1600, 900), (390, 844), (360, 640), (768, 1024)]


@dataclass(frozen=True)
class Sources:
    """Patterns are globs that start with a package's name. Each is as likely as the others."""

    packages: Path
    photos: Path

    def photo(self) -> Image.Image:
        return Image.open(random.choice(files(self.photos, "*"))).convert("RGB")

    def file(self, patterns: Sequence[str]) -> Path:
        package, pattern = random.choice(patterns).split("/", 1)
        return random.choice(files(unpacked(self.packages, package), pattern))

    def picture(self, patterns: Sequence[str], min_side: int = 0) -> Image.Image:
        """One that is no mere strip."""
        while True:
            if (path := self.file(patterns)).suffix == ".svg":
                width = str(random.choice([32, 48, 64, 128, 256, 512]) + min_side)
                picture = drawn_by("rsvg-convert", "--width", width, path)
            else:
                picture = Image.open(path)
            if min(picture.size) >= max(min_side, max(picture.size) / 3):
                picture.draft(None, (800, 800))
                return picture.convert("RGBA")

    def pdf_page(self, patterns: Sequence[str]) -> Image.Image:
        """One with a few lines at least."""
        while True:
            path = self.file(patterns)
            page = str(random.randint(1, min(page_count(path), 80)))
            only = ["-f", page, "-l", page]
            if len(run("pdftotext", *only, path, "-").split()) > 60:
                return drawn_by("pdftoppm", *only, "-scale-to", "900", path)

    def web_page(self, patterns: Sequence[str], script: str = "") -> Image.Image:
        page, (width, height) = browser(), random.choice(SCREENS)
        page.set_viewport_size({"width": width, "height": height})
        page.goto(self.file(patterns).as_uri())
        page.evaluate(script)
        return Image.open(io.BytesIO(page.screenshot(type="jpeg", quality=95)))

    def font(self, size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.file(FONTS), size)

    def words(self, count: int) -> str:
        prose = words_of(self.file(["debian-handbook/**/en-US/preface.html"]))
        start = random.randrange(len(prose) - count)
        return " ".join(prose[start : start + count])


Maker = Callable[[Sources], Image.Image]
Plan = dict[tuple[str, str], tuple[int, Maker]]
"""For a kind and a name, how many pictures to make, and how."""


def run(*command: str | Path, given: bytes = b"", folder: Path | None = None) -> bytes:
    return subprocess.run(command, input=given, cwd=folder, capture_output=True, check=True).stdout


def drawn_by(*command: str | Path, given: bytes = b"") -> Image.Image:
    return Image.open(io.BytesIO(run(*command, given=given)))


def unpacked(packages: Path, name: str) -> Path:
    if not (folder := packages / name).exists():
        packages.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=packages) as temporary:
            run("apt-get", "download", name, folder=(download := Path(temporary)))
            run("dpkg-deb", "--extract", next(download.glob("*.deb")), download / name)
            (download / name).rename(folder)
    return folder


@functools.cache
def files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_file() and not path.is_symlink())


@functools.cache
def page_count(pdf: Path) -> int:
    return int(re.findall(rb"Pages: +(\d+)", run("pdfinfo", pdf))[0])


@functools.cache
def words_of(html: Path) -> list[str]:
    return re.findall(r"[A-Za-z]+[,.]?", re.sub(r"<[^>]*>", " ", html.read_text()))


@functools.cache
def browser() -> Page:
    chromium = sync_playwright().start().chromium
    program = os.environ.get("CHROMIUM") or run("which", "chromium").decode().strip()
    return chromium.launch(executable_path=program).new_context(offline=True).new_page()


def flattened(picture: Image.Image, colour: Colour = (255, 255, 255)) -> Image.Image:
    """Over white, unless told otherwise, as edgecap sees it."""
    canvas = Image.new("RGBA", picture.size, colour)
    return Image.alpha_composite(canvas, picture.convert("RGBA")).convert("RGB")


def colour(low: int = 0, high: int = 255) -> Colour:
    return random.randint(low, high), random.randint(low, high), random.randint(low, high)


def paper_and_ink() -> tuple[Colour, Colour]:
    light, dark = random.choice([(255, 255, 255), colour(225), colour(170)]), colour(0, 50)
    return random.choice([(light, dark)] * 3 + [(dark, light), (colour(0, 170), light)])


def chance(probability: float) -> bool:
    return random.random() < probability
