"""What a camera does to a scene: so much that it is lost, or so little that it is not."""

import math
import random
from random import uniform

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from .sources import Sources, chance, colour

Levels = NDArray[np.floating]


def levels(picture: Image.Image) -> Levels:
    return np.asarray(picture, np.float32)


def sensed(light: Levels, max_noise: float = 4) -> Image.Image:
    """With a sensor's noise, half of the time."""
    if chance(0.5):
        grain = (*light.shape[:2], random.choice([1, 3]))
        light = light + np.random.normal(0, uniform(0, max_noise), grain)
    return Image.fromarray(light.clip(0, 255).astype(np.uint8))


def glow(size: tuple[int, int], radius: float) -> Levels:
    """From 1 at a random point to 0 far from it."""
    down, across = np.meshgrid(*(np.linspace(0, 1, side) for side in size[::-1]), indexing="ij")
    distance = np.hypot(down - random.random(), across - random.random())
    return np.asarray(np.exp(-((distance / radius) ** 2))[..., None], np.float32)


def cropped(picture: Image.Image, min_share: float) -> Image.Image:
    share = uniform(min_share, 1)
    width, height = (side * share for side in picture.size)
    left, top = uniform(0, picture.width - width), uniform(0, picture.height - height)
    return picture.resize(picture.size, box=(left, top, left + width, top + height))


def defocused(picture: Image.Image, share_of_side: float) -> Image.Image:
    radius = share_of_side * max(picture.size)
    blurs = [ImageFilter.GaussianBlur(radius)] * 3 + [ImageFilter.BoxBlur(1.6 * radius)]
    return picture.filter(random.choice(blurs))


def shaken(picture: Image.Image, share_of_side: float) -> Image.Image:
    length, angle = round(share_of_side * max(picture.size)), uniform(0, math.pi)
    angle = random.choice([0, math.pi / 2, angle, angle])
    padded = np.pad(levels(picture), [(length, length), (length, length), (0, 0)], "edge")
    total = np.zeros_like(levels(picture))
    for step in range(-length // 2, length // 2):
        top, left = (length + round(step * part) for part in (math.sin(angle), math.cos(angle)))
        total += padded[top : top + picture.height, left : left + picture.width]
    return Image.fromarray((total / length).astype(np.uint8))


def blurred(picture: Image.Image) -> Image.Image:
    picture = cropped(picture, 0.2) if chance(0.3) else picture
    if chance(0.3):
        picture = shaken(picture, uniform(0.06, 0.22))
    else:
        picture = defocused(picture, 0.011 * 5 ** random.random())
    return sensed(levels(picture) * (uniform(0.6, 1.7) if chance(0.3) else 1))


def dark(picture: Image.Image) -> Image.Image:
    light = levels(defocused(picture, uniform(0, 0.03)) if chance(0.2) else picture) / 255
    light = light ** random.choice([1, 1, uniform(1, 2)]) * uniform(5, 50)
    return sensed(light * np.random.uniform(0.8, 1.1, 3) + random.choice([0, uniform(0, 10)]), 7)


def washed_out(picture: Image.Image) -> Image.Image:
    if chance(0.25):
        picture = defocused(cropped(picture, 0.2), uniform(0, 0.04))
    light = levels(picture)
    match random.choice(
        ["overexposed", "overexposed", "faded", "faded", "veiled", "hazy", "glare"]
    ):
        case "overexposed":
            light = light + uniform(15, 90)
            return sensed(light * 255 / np.quantile(light, uniform(0.05, 0.25)))
        case "faded":
            return sensed(255 - (255 - light) * uniform(0.04, 0.28))
        case "veiled":
            return sensed(light + uniform(140, 220))
        case "hazy":
            return sensed((light - light.mean()) * uniform(0.05, 0.14) + uniform(130, 240))
        case _:
            return sensed(light + glow(picture.size, uniform(0.7, 1.3)) * uniform(330, 520))


def blank(_: Sources) -> Image.Image:
    """A wall, a sky, or a finger over the lens."""
    size = random.choice([(320, 240), (240, 320), (384, 216)])
    first = np.array(colour(50) if chance(0.6) else [uniform(60, 250)] * 3, np.float32)
    change = np.random.uniform(-1, 1, random.choice([1, 3])) * random.choice([0, 20, 50, 110])
    return sensed(first + change * glow(size, uniform(0.7, 1.5)), 14)


def still_describable(sources: Sources) -> Image.Image:
    """A photo with the mild faults and the decorations that must not get it declined."""
    picture = sources.photo()
    width, height = picture.size
    changes = "grey tinted dim bright flat soft small turned framed lettered close"
    for change in random.sample(changes.split(), random.randint(1, 2)):
        match change:
            case "grey":
                picture = picture.convert("L").convert("RGB")
            case "tinted":
                picture = ImageOps.colorize(picture.convert("L"), colour(0, 60), colour(190))
            case "dim":
                picture = sensed(levels(picture) * uniform(0.35, 0.7), 10)
            case "bright":
                picture = sensed(levels(picture) * uniform(1.1, 1.6))
            case "flat":
                picture = ImageEnhance.Contrast(picture).enhance(uniform(0.45, 0.8))
            case "soft":
                picture = defocused(picture, uniform(0.002, 0.005))
            case "small":
                picture = ImageOps.contain(picture, (random.randint(100, 180),) * 2)
            case "turned":
                picture = picture.rotate(random.choice([90, 180, 270]), expand=True)
            case "framed":
                size = (round(width * uniform(1, 1.6)), round(height * uniform(1, 1.6)))
                picture = ImageOps.pad(picture, size, color=random.choice(["black", "white"]))
            case "lettered":
                place, font = (8, picture.height * uniform(0, 0.85)), sources.font(uniform(10, 26))
                ImageDraw.Draw(picture).text(place, sources.words(3), colour(150), font)
            case _:
                picture = cropped(picture, 0.45)
    return picture


def close_and_dim(sources: Sources) -> Image.Image:
    """A close-up indoors, which has few edges and yet is not blurred."""
    return sensed(levels(cropped(sources.photo(), 0.4)) * uniform(0.35, 0.65))


def held(flat: Image.Image) -> Image.Image:
    """A card or a leaflet between a thumb and fingers, with clear space around."""
    card = ImageOps.fit(flat, (random.randint(240, 420), random.randint(300, 460)))
    picture = ImageOps.expand(card.convert("RGBA"), 130)
    skin = np.array([1, uniform(0.62, 0.8), uniform(0.42, 0.68)]) * uniform(90, 245)
    left, top = uniform(10, 70), uniform(200, card.height + 60)

    def limb(start: tuple[float, float], end: tuple[float, float], width: float) -> Image.Image:
        """Rounded by strokes that grow narrower and lighter."""
        draw = ImageDraw.Draw(layer := Image.new("RGBA", picture.size))
        for depth in np.linspace(0, 0.95, 12):
            fill, radius = tuple(map(int, skin * (0.6 + 0.4 * depth**0.5))), width * (1 - depth) / 2
            draw.line([start, end], fill, round(2 * radius))
            draw.circle(start, radius, fill)
            draw.circle(end, radius, fill)
        return layer.filter(ImageFilter.GaussianBlur(1.5))

    for finger in range(4):
        tip = (200, top - uniform(60, 90) - 48 * finger)
        picture = Image.alpha_composite(limb((left, top - 32 * finger), tip, 62), picture)
    picture.alpha_composite(limb((-60, top + 140), (left, top + 20), 170))
    picture.alpha_composite(limb((left, top + 50), (uniform(170, 250), top + uniform(-70, 40)), 76))
    return ImageOps.mirror(picture) if chance(0.5) else picture


def photographed(flat: Image.Image, surroundings: Image.Image) -> Image.Image:
    """A page or a screen as someone who cannot see it aims at it: askew, off centre, badly lit."""
    size = random.choice([(360, 480), (360, 480), (480, 360)])
    scene = ImageOps.fit(defocused(cropped(surroundings, 0.1), uniform(0.005, 0.04)), size)
    scene = ImageEnhance.Brightness(scene).enhance(uniform(0.05, 1))
    rim = random.choice([0, 0, flat.width // 25]) if flat.mode == "RGB" else 0
    sheet = ImageOps.expand(ImageOps.contain(flat, (640, 640)), rim, colour(0, 30)).convert("RGBA")

    # Where each corner of the frame lands on the sheet.
    turn = math.radians(random.choice([0, 0, 0, 90, 180, 270]) + random.gauss(0, 9))
    rotation = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    reach = math.sqrt(sheet.width * sheet.height / (size[0] * size[1])) * uniform(0.5, 1.5)
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) + np.random.uniform(-0.2, 0.2, (4, 2))
    centre = np.array(sheet.size) * np.random.uniform(0.25, 0.75, 2)
    quad = (corners * size / 2 * reach) @ rotation + centre
    seen = sheet.transform(size, Image.Transform.QUAD, list(quad.flat), Image.Resampling.BILINEAR)
    scene.paste(seen, mask=seen)

    lighting = uniform(0.5, 0.85) + uniform(0.1, 0.5) * glow(size, uniform(0.3, 1))
    light = levels(scene) * lighting * np.random.uniform(0.82, 1.08, 3)
    if chance(0.25):
        light = light + 300 * glow(size, uniform(0.05, 0.15))
    return defocused(sensed(light), uniform(0, 0.005))
