"""The `scene` style: words on signs and packaging, photographed in colour."""

from random import Random

import numpy as np
from PIL import Image

from crnn.data.synth.cropping import bend, ink_rows, paste, with_margins
from crnn.data.synth.glyphs import Type
from crnn.data.synth.noise import Field, texture
from crnn.data.synth.setting import Spacing, set_line
from crnn.data.synth.wear import scan, soften
from crnn.lines import Pixels
from crnn.text import Direction


def render_scene(rng: Random, text: str, type_: Type, direction: Direction) -> Image.Image:
    spaced_out = rng.random() < 0.12
    tracking = rng.uniform(0.1, 0.5) if spaced_out else rng.triangular(-0.04, 0.12, 0.01)
    line = set_line(rng, text, type_, direction, Spacing(tracking))
    ink = _seen_askew(rng, _boxed(rng, line, type_), type_.size).astype(np.float32)
    ink /= 255
    if rng.random() < 0.35:  # Lettering is bolder than most text faces.
        ink = _grown(ink)
    colours = _painted(rng, ink, type_.size)
    colours += texture(rng, ink.shape, rng.choice((0, 0.7))) * (9 * rng.random() ** 2)
    planes = colours.clip(0, 255).transpose(0, 2, 1).astype(np.uint8, order="C")
    image = Image.merge("RGB", [Image.fromarray(plane) for plane in planes])
    return scan(rng, image, type_.size, odds=0.4)


def _boxed(rng: Random, line: Pixels, type_: Type) -> Pixels:
    """Word boxes are mostly tight, and the loose ones catch parts of other words."""
    size = type_.size
    top, bottom = ink_rows(line, type_, tight=True)
    slack = rng.choices((0.1, 0.25, 0.5), (45, 35, 20))[0] * size
    above, below, left, right = (1 + round(slack * rng.random()) for _ in range(4))
    rise = min(max(rng.gauss(0, 0.04) * len(line), -size), size) * (rng.random() < 0.5)
    bow = rng.uniform(-0.12, 0.12) * min(len(line), 5 * size) * (rng.random() < 0.1)
    spare = round(abs(rise) + abs(bow) + 0.5)
    page = with_margins(line, top - above - spare, bottom + below + spare, left, right)
    pitch = bottom - top + round(size * rng.uniform(0.12, 0.4)) + spare // 2
    gap = round(size * rng.uniform(0.25, 0.45))
    shift = rng.randint(-len(line) // 2, len(line) // 2)
    for column, row in (
        (shift, -pitch),
        (-shift, pitch),
        (len(line) + gap, 0),
        (-len(line) - gap, 0),
    ):
        if rng.random() < 0.3:
            paste(page, line, left + column, above + spare - top + row)
    return bend(page, rise, bow, spare)


def _seen_askew(rng: Random, page: Pixels, size: int) -> Pixels:
    """Slant and perspective. The corners only move outwards, so no ink is lost."""
    columns, rows = page.shape
    lean = rng.gauss(0, 0.12) * rows * (rng.random() < 0.5)
    forward, back = max(lean, 0), max(-lean, 0)
    near, far = rng.sample((0, 0.2 * size * rng.random() ** 2), 2)
    corners = (
        *(-near, -forward),
        *(-far, columns + back),
        *(rows + far, columns + forward),
        *(rows + near, -back),
    )
    shape = rows, max(1, round((columns + abs(lean)) * rng.uniform(0.6, 1.15)))
    image = Image.fromarray(page)
    return np.asarray(
        image.transform(shape, Image.Transform.QUAD, corners, Image.Resampling.BILINEAR)
    )


def _painted(rng: Random, ink: Field, size: int) -> Field:
    """Red, green and blue: a background, a shadow or an outline, the letters, then the light."""
    contrast = rng.triangular(45, 255, 170)
    dark = rng.uniform(0, 255 - contrast)
    ground, letters = rng.sample((dark, dark + contrast), 2)
    layers = [(ink, letters)]
    trim = rng.choices(("none", "shadow", "outline"), (72, 14, 14))[0]
    if trim == "shadow":
        reach = max(1, size // 12)
        offset = rng.randint(-reach, reach), rng.randint(1, reach)
        layers.insert(0, (np.roll(ink, offset, (0, 1)), ground * rng.uniform(0.2, 0.7)))
    elif trim == "outline":
        layers.insert(0, (_grown(_grown(ink)), rng.uniform(0, 80) + 175 * (letters < 128)))

    clutter = texture(rng, ink.shape, rng.choice((2, 4, 20)))
    if rng.random() < 0.3:  # Edges, as of bricks and panels.
        clutter = (4 * clutter).clip(-1, 1)
    clutter = clutter * (0.2 * contrast * rng.random() ** 2)
    colours: Field = clutter + _colour(rng, ground)
    blur = rng.choices((0, 1, 3), (45, 35, 20))[0]
    for mask, grey in layers:
        for _ in range(blur):
            mask = soften(mask)
        np.add(colours, mask * (_colour(rng, grey) - colours), out=colours)
    lit: Field = colours * (1 + texture(rng, ink.shape, 20) * (0.15 * rng.random() ** 2))
    return lit


def _colour(rng: Random, grey: float) -> Field:
    """A colour that turns into this grey, so that the text stays legible without colour."""
    room = min(grey, 255 - grey) * rng.random()
    red, blue = rng.uniform(-room, room), rng.uniform(-room, room)
    green = -(0.299 * red + 0.114 * blue) / 0.587
    return np.array((grey + red, grey + green, grey + blue), np.float32).reshape(3, 1, 1)


def _grown(ink: Field) -> Field:
    grown: Field = np.minimum(soften(ink) * 2.7, 1)
    return grown
