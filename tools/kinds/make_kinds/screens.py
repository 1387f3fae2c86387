"""Made-up screens and print, for what Debian's manuals have too little of."""

import random
import textwrap
from random import randint, uniform

from PIL import Image, ImageDraw, ImageOps

from .sources import Maker, Sources, chance, colour, flattened, paper_and_ink


def lettering(sources: Sources) -> Image.Image:
    """A slide, a note, a label, a receipt or a terminal."""
    (paper, ink), size = paper_and_ink(), (randint(300, 640), randint(300, 640))
    picture = Image.new("RGB", size, paper)
    draw, margin, top = ImageDraw.Draw(picture), randint(4, 60), randint(4, 90)
    usual, anchor = 9 * 4 ** random.random(), random.choice(["la", "la", "la", "ma"])
    bottom = size[1] * uniform(0.5, 1.1)
    while top < bottom:
        font = sources.font(usual * random.choice([1, 1, 1, 1.7]))
        text = sources.words(randint(3, 50)) + (f" {uniform(0, 99):.2f}" if chance(0.3) else "")
        letters = max(round((size[0] - 2 * margin) / font.size * 2), 8)
        for line in textwrap.wrap(text.upper() if chance(0.15) else text, letters):
            draw.text((margin if anchor == "la" else size[0] / 2, top), line, ink, font, anchor)
            top += round(font.size * 1.3)
        if chance(0.2):
            draw.rectangle((0, top + 4, size[0], top + randint(5, 30)), colour())
        top += randint(0, 40)
    return picture


def desktop(sources: Sources, wallpaper: Maker, window: Maker, icon: Maker) -> Image.Image:
    """A computer's or a phone's, with a panel, icons and some windows."""
    width, height = random.choice([(960, 540), (960, 600), (800, 600), (360, 720)])
    screen = ImageOps.fit(flattened(wallpaper(sources)), (width, height))
    draw, side = ImageDraw.Draw(screen), randint(22, 36) if width > height else randint(44, 56)

    def place(left: int, top: int) -> None:
        small = icon(sources).resize((side, side))
        screen.paste(small, (left, top), small)

    windows, font = randint(0, 3) if width > height else 0, sources.font(9)
    for index in range(randint(0 if windows else 8, 24)):
        column, row = divmod(index, 6)
        left, top = 14 + column * (side + 36), 30 + row * (side + 36)
        place(left, top)
        draw.text((left, top + side + 3), sources.words(1), "white", font)
    for _ in range(windows):
        shown = ImageOps.contain(flattened(window(sources)), (randint(300, 760), randint(250, 480)))
        left, top = randint(0, width - shown.width), randint(16, height - shown.height)
        draw.rectangle((left - 1, top - 16, left + shown.width, top + shown.height), colour())
        screen.paste(shown, (left, top))
    (paper, ink), top = paper_and_ink(), random.choice([0, height - side - 4, height - side - 4])
    draw.rectangle((0, top, width, top + side + 4), paper)
    draw.text((width - 50, top + 6), f"{randint(1, 23)}:{randint(10, 59)}", ink, font)
    for index in range(randint(2, 9)):
        place(6 + index * (side + 10), top + 2)
    return screen


def feed(sources: Sources, icon: Maker) -> Image.Image:
    """A shop, a news page or a social feed: photos, but among text and controls."""
    width, height = random.choice([(960, 540), (900, 640), (360, 760), (360, 640)])
    columns = randint(2, 4) if width > height else randint(1, 2)
    (paper, ink), gap, font = paper_and_ink(), randint(6, 24), sources.font(randint(10, 15))
    screen = Image.new("RGB", (width, height), paper)
    draw, bar = ImageDraw.Draw(screen), randint(36, 70)
    card = (width - gap) // columns - gap
    for left in range(gap, width - card + 1, card + gap):
        top = bar + gap
        while top < height:
            if chance(0.7):
                photo = ImageOps.fit(sources.photo(), (card, round(card * uniform(0.45, 0.8))))
                screen.paste(photo, (left, top))
                top += photo.height + 6
            small = icon(sources).resize((24, 24))
            screen.paste(small, (left, top), small)
            lines = textwrap.wrap(sources.words(randint(8, 30)), round(card / font.size * 1.6))
            draw.multiline_text((left + 30, top), "\n".join(lines), ink, font)
            top += len(lines) * (round(font.size) + 4) + 12 + gap
    draw.rectangle((0, 0, width, bar), colour(0, 160))
    draw.text((gap, bar / 2), sources.words(5).replace(" ", "     "), "white", font, "lm")
    return screen
