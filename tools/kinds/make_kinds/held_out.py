"""The pictures to test on. No package, and no way of spoiling a photo, is one of training's."""

import io
import random
from collections.abc import Callable
from random import randint, uniform

import numpy as np
from PIL import Image

from .sources import Maker, Plan, Sources, colour, drawn_by, flattened

PROGRAMS = [
    "wireshark-doc/**/ws-*.png",
    "kmymoney-common/**/HTML/en/kmymoney/*.png",
    "krusader/**/HTML/en/krusader/*.png",
    "debian-edu-doc-en/**/[0-9]*.png",
]
WEB_PAGES = [
    "sqlite3-doc/**/sqlite3/*.html",
    "nodejs-doc/**/api/[b-z]*.html",
    "python-django-doc/**/topics/*.html",
]
PDFS = ["debian-history/**/*.pdf", "octave-doc/**/*octave.pdf", "asymptote-doc/**/asymptote.pdf"]
PLOTS = [
    "octave-doc/**/octave.html/*.png",
    "libqwt-doc/**/html/[!cf]*.png",
    "python-pandas-doc/**/_images/*plot*.png",
]
DIAGRAMS = [
    "apache2-doc/**/images/*fig*.png",
    "apache2-doc/**/images/rewrite_[flmps]*.png",
    "sqlite3-doc/**/images/[aq][cp]/*.gif",
]
ICONS = [
    "adwaita-icon-theme/**/512x512/*/*.png",
    "adwaita-icon-theme/**/scalable/*/*.svg",
    "tango-icon-theme/**/scalable/*/*.svg",
    "numix-icon-theme-circle/**/48/apps/*.svg",
    "elementary-xfce-icon-theme/**/apps/128/*.png",
]


def spoilt(*recipes: Callable[[], str]) -> Maker:
    """A photo after one of these runs of ImageMagick's options."""

    def make(sources: Sources) -> Image.Image:
        sources.photo().save(file := io.BytesIO(), "PPM")
        options = random.choice(recipes)().split()
        return drawn_by("convert", "ppm:-", *options, "-depth", "8", "ppm:-", given=file.getvalue())

    return make


def icon(sources: Sources) -> Image.Image:
    """One that shows on white."""
    while np.asarray(picture := flattened(sources.picture(ICONS))).std() < 10:
        pass
    return picture


def filled() -> str:
    return "-fill rgb({},{},{}) -colorize 100".format(*colour(70))


PLAN: Plan = {
    ("screen_or_text", "program"): (70, lambda sources: sources.picture(PROGRAMS, min_side=300)),
    ("screen_or_text", "web"): (40, lambda sources: sources.web_page(WEB_PAGES)),
    ("screen_or_text", "page"): (100, lambda sources: sources.pdf_page(PDFS)),
    ("chart", "plot"): (70, lambda sources: sources.picture(PLOTS, min_side=250)),
    ("chart", "diagram"): (30, lambda sources: sources.picture(DIAGRAMS, min_side=200)),
    ("icon", "theme"): (100, icon),
    ("blank", "filled"): (
        100,
        spoilt(
            filled,
            lambda: f"{filled()} -attenuate {uniform(0.1, 0.5)} +noise Gaussian",
            lambda: (
                f"{filled()} -size 160x120 gradient:white-gray70 -resize 320x240! "
                "-compose multiply -composite"
            ),
        ),
    ),
    ("dark", "photo"): (
        100,
        spoilt(
            lambda: f"-evaluate multiply {uniform(0.03, 0.15)}",
            lambda: f"-modulate {randint(5, 12)} -attenuate 0.2 +noise Gaussian",
        ),
    ),
    ("washed_out", "photo"): (
        100,
        spoilt(
            lambda: f"-fill white -colorize {randint(82, 95)}",
            lambda: f"-evaluate add {randint(65, 85)}%",
            lambda: f"-gamma {uniform(8, 15)} -evaluate multiply 1.05",
        ),
    ),
    ("blurred", "photo"): (
        100,
        spoilt(
            lambda: f"-blur 0x{uniform(6, 20)}",
            lambda: f"-resize 50% -motion-blur 0x{uniform(12, 25)}+{randint(0, 180)}",
            lambda: (
                f"-resize 50% -define convolve:scale=! -morphology Convolve Disk:{randint(6, 12)}"
            ),
        ),
    ),
}
