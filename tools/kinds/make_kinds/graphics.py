"""Made-up charts, diagrams and logos, of the everyday sorts that scientific manuals lack."""

import io
import random
from random import randint, uniform

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageOps

from .sources import Maker, Sources, chance, colour, drawn_by, paper_and_ink


def chart(sources: Sources) -> Image.Image:
    with matplotlib.style.context(random.choice(["default", *matplotlib.style.available[3:]])):
        figure = Figure((uniform(4, 7), uniform(3, 5)), dpi=80)
        axes, count = figure.add_subplot(), randint(3, 9)
        names = [f"{word}{' ' * index}" for index, word in enumerate(sources.words(count).split())]
        series = np.random.uniform(1, 10 ** randint(1, 4), (randint(1, 3), count))
        colours = [f"C{index}" for index in np.random.permutation(10)]
        match random.choice(["bars", "bars", "rows", "pie", "pie", "lines", "areas", "cells"]):
            case "bars":
                for values in series.cumsum(0)[::-1]:
                    axes.bar(names, values, color=colours if len(series) == 1 else colours.pop())
            case "rows":
                axes.barh(names, series[0], color=random.choice([colours, colours[:1]]))
            case "pie":
                labels, ring = random.choice([names, None]), {"width": random.choice([1, 1, 0.4])}
                axes.pie(series[0], labels=labels, colors=colours, wedgeprops=ring, radius=1.2)
            case "lines":
                axes.plot(names, series.T, marker=random.choice(["", "o", "s"]))
            case "areas":
                axes.stackplot(names, series, colors=colours)
            case _:
                figure.colorbar(axes.imshow(np.random.rand(count, count + 2), aspect="auto"))
        axes.set_title(sources.words(randint(0, 4)))
        figure.savefig(file := io.BytesIO(), format="png")
    return Image.open(file)


def diagram(sources: Sources) -> Image.Image:
    """A flow chart, a tree or a network."""
    count, shapes = randint(4, 14), random.sample(["box", "box", "oval", "diamond", "cylinder"], 2)
    fills = ["#{:02x}{:02x}{:02x}".format(*colour(150)) for _ in range(randint(0, 3))] or ["white"]
    nodes = (
        f'{node} [label="{sources.words(randint(1, 2))}", shape={random.choice(shapes)},'
        f' style=filled, fillcolor="{random.choice(fills)}"]'
        for node in range(count)
    )
    targets = [*range(1, count), *random.choices(range(1, count), k=randint(0, 4))]
    edges = (f"{randint(max(node - 3, 0), node - 1)} -> {node}" for node in targets)
    settings = (
        f"layout={random.choice(['dot', 'dot', 'dot', 'neato', 'circo'])} overlap=scale size=7 "
        f"rankdir={random.choice(['TB', 'LR'])} splines={random.choice(['true', 'polyline'])} "
        f"pad=0.3 ratio={uniform(0.5, 1.4):.2f} node [fontname={random.choice(['Sans', 'Serif'])}]"
    )
    source = "\n".join(["digraph {", settings, *nodes, *edges, "}"])
    return drawn_by("dot", "-Tpng", given=source.encode())


def placed(icon: Image.Image) -> Image.Image:
    """As it is, or on a background, perhaps as a silhouette."""
    if chance(0.5):
        return icon
    paper, ink = paper_and_ink()
    size = (round(icon.width * uniform(1, 2)), round(icon.height * uniform(1, 1.7)))
    canvas, corner = Image.new("RGB", size, paper), (size[0] - icon.width, size[1] - icon.height)
    is_solid = np.asarray(icon)[..., 3].mean() > 140
    shown = icon if is_solid or chance(0.5) else Image.new("RGB", icon.size, ink)
    canvas.paste(shown, (corner[0] // 2, corner[1] // 2), icon)
    return canvas


def logo(sources: Sources, icon: Maker) -> Image.Image:
    """A name, with a mark beside or above it most of the time."""
    name = random.choice([str.title, str.upper, str.lower])(max(sources.words(4).split(), key=len))
    (paper, ink), font = paper_and_ink(), sources.font(randint(40, 80))
    canvas = Image.new("RGBA", (1000, 400))
    ImageDraw.Draw(canvas).text((200, 250), name, random.choice([ink, colour(0, 200)]), font, "lm")
    if chance(0.7):
        mark = icon(sources).resize((side := randint(80, 180), side))
        beside, above = (
            (190 - side, 250 - side // 2),
            round(200 + (font.getlength(name) - side) / 2),
        )
        canvas.alpha_composite(mark, random.choice([beside, (above, 205 - side)]))
    whole = canvas.crop(canvas.getbbox())
    size = (whole.width, max(whole.height, round(whole.width * uniform(0.2, 1))))
    framed = ImageOps.expand(ImageOps.pad(whole, size), randint(4, 80))
    return Image.alpha_composite(Image.new("RGBA", framed.size, paper), framed)
