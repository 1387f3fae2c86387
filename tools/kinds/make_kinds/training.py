"""The pictures to train on."""

import random

import numpy as np
from PIL import Image, ImageOps

from . import camera, graphics, screens
from .sources import Plan, Sources, chance, flattened

PROGRAMS = [
    "debian-handbook/**/en-US/images/inst-*.png",
    "gnumeric-doc/**/figures/*.png",
    "kicad-doc-en/**/images/*dialog*.png",
    "openshot-qt-doc/**/_images/*.jpg",
    "qtbase5-doc-html/**/qtwidgets/images/*-example.png",
    "qtcreator-doc/**/images/qtcreator-*.png",
    "qtcreator-doc/**/images/qt*.png",
    "qtquickcontrols2-5-doc-html/**/images/*.png",
]
DESKTOPS = ("cinnamon", "gnome", "kde", "lxde", "lxqt", "mate", "xfce")
REAL_DESKTOPS = [f"debian-handbook/**/en-US/images/{name}.png" for name in DESKTOPS]
WEB_PAGES = [
    "libjs-bootstrap5-doc/**/examples/*/index.html",
    "qtcreator-doc/**/creator-*.html",
    "debian-handbook/**/sect.*.html",
    "python-sklearn-doc/**/modules/generated/*.html",
]
PDFS = ["r-doc-pdf/**/R-*.pdf", "debian-reference-ja/**/*.pdf", "developers-reference/**/*.pdf"]
PLOTS = [
    "python-sklearn-doc/**/sphx_glr_plot_*_001.png",
    "python-statsmodels-doc/**/_images/examples_*.png",
    "qtcharts5-doc-html/**/images/examples_*.png",
]
BITMAP_ICONS = [
    "oxygen-icon-theme/**/128x128/*/*.png",
    "oxygen-icon-theme/**/48x48/*/*.png",
    "gnome-icon-theme/**/256x256/*/*.png",
    "gnome-icon-theme/**/32x32/*/*.png",
    "faenza-icon-theme/**/Faenza/apps/96/*.png",
]
VECTOR_ICONS = [
    "papirus-icon-theme/**/Papirus/64x64/apps/*.svg",
    "papirus-icon-theme/**/Papirus/48x48/*/*.svg",
    "papirus-icon-theme/**/Papirus/symbolic/*/*.svg",
    "breeze-icon-theme/**/breeze/actions/22/*.svg",
]
PLASMA = "plasma-workspace-wallpapers/**/{}*/contents/screenshot.*".format
LOMIRI = "lomiri-wallpapers-16.04/**/{}*.jpg".format
ARTWORK = [*map(PLASMA, ("Ca", "Cl", "Elarun", "Fl", "Honey", "Kokkini", "Opal", "Pas", "Shell"))]
SCENERY = [
    *map(PLASMA, ("Bythe", "Cold", "Evening", "Fallen", "OneStands", "Path", "summer")),
    *map(LOMIRI, ("Bridge", "Dragonfly", "Picture", "Wine", "fr", "life", "picos", "se", "su")),
]
CUT_OUTS = [
    f"tuxpaint-stamps-default/**/stamps/{name}/*.png"
    for name in ("animals/birds", "animals/mammals/[!c]*", "food/fruit", "household/[!c]*")
]
# Sites differ most in their colours, and are seldom seen from the top.
RESTYLE = """() => {{
    const dark = {0} < 0.3 ? 'invert(0.92)' : '';
    document.documentElement.style.filter = `${{dark}} hue-rotate(${{360 * {1}}}deg)`;
    scrollTo({{top: Math.max({2} - 0.5, 0) * document.body.scrollHeight, behavior: 'instant'}});
}}"""


def program(sources: Sources) -> Image.Image:
    return sources.picture(REAL_DESKTOPS if chance(0.1) else PROGRAMS, min_side=250)


def web_page(sources: Sources) -> Image.Image:
    return sources.web_page(WEB_PAGES, RESTYLE.format(*np.random.rand(3)))


def page(sources: Sources) -> Image.Image:
    picture = sources.pdf_page(PDFS)
    return camera.cropped(picture, 0.5) if chance(0.3) else picture


def bitmap_icon(sources: Sources) -> Image.Image:
    return sources.picture(BITMAP_ICONS)


def icon(sources: Sources) -> Image.Image:
    return graphics.placed(sources.picture(BITMAP_ICONS + 2 * VECTOR_ICONS))


def artwork(sources: Sources) -> Image.Image:
    return camera.cropped(flattened(sources.picture(ARTWORK)), 0.7)


def scenery(sources: Sources) -> Image.Image:
    picture = ImageOps.contain(flattened(sources.picture(SCENERY)), (640, 640))
    return camera.cropped(picture, 0.6)


def cut_out(sources: Sources) -> Image.Image:
    """A real thing on white, as in a shop's catalogue. It is no icon."""
    return ImageOps.expand(sources.picture(CUT_OUTS, min_side=120), random.randint(4, 60))


def desktop(sources: Sources) -> Image.Image:
    wallpaper = random.choice([artwork, artwork, scenery, camera.blank])
    return screens.desktop(sources, wallpaper, program, bitmap_icon)


def photographed(sources: Sources) -> Image.Image:
    flat = random.choice([program, program, desktop, page, *[screens.lettering] * 3])(sources)
    return camera.photographed(flattened(flat), sources.photo())


def printed_thing(sources: Sources) -> Image.Image:
    """A card, a ticket or a label: in a hand, or lying on something."""
    flat = flattened(random.choice([page, *[screens.lettering] * 4])(sources))
    if chance(0.4):
        mark = ImageOps.contain(bitmap_icon(sources), (flat.width // 3, flat.height // 3))
        left, top = (random.randint(0, side * 2 // 3) for side in flat.size)
        flat.paste(mark, (left, top), mark)
    if chance(0.6):
        return camera.photographed(camera.held(flat), sources.photo())
    margin = round(max(flat.size) * random.uniform(0.15, 0.4))
    return camera.photographed(ImageOps.expand(flat.convert("RGBA"), margin), sources.photo())


def scene(sources: Sources) -> Image.Image:
    """What a camera might have been aimed at."""
    return photographed(sources) if chance(0.12) else sources.photo()


PLAN: Plan = {
    ("photo", "altered"): (250, camera.still_describable),
    ("photo", "close-and-dim"): (60, camera.close_and_dim),
    ("photo", "scenery"): (40, scenery),
    ("photo", "cut-out"): (60, cut_out),
    ("blank", "wall"): (80, camera.blank),
    ("dark", "scene"): (120, lambda sources: camera.dark(scene(sources))),
    ("washed_out", "scene"): (200, lambda sources: camera.washed_out(scene(sources))),
    ("blurred", "scene"): (220, lambda sources: camera.blurred(scene(sources))),
    ("screen_or_text", "program"): (130, program),
    ("screen_or_text", "web"): (70, web_page),
    ("screen_or_text", "desktop"): (70, desktop),
    ("screen_or_text", "feed"): (50, lambda sources: screens.feed(sources, bitmap_icon)),
    ("screen_or_text", "page"): (50, page),
    ("screen_or_text", "lettering"): (70, screens.lettering),
    ("screen_or_text", "photographed"): (230, photographed),
    ("screen_or_text", "thing"): (200, printed_thing),
    ("chart", "plot"): (90, lambda sources: sources.picture(PLOTS, min_side=200)),
    ("chart", "chart"): (70, graphics.chart),
    ("chart", "diagram"): (60, graphics.diagram),
    ("icon", "icon"): (220, icon),
    ("icon", "logo"): (60, lambda sources: graphics.logo(sources, bitmap_icon)),
    ("icon", "artwork"): (30, artwork),
}
