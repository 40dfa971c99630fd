"""Typewriter faces, of which few exist as fonts, derived from the fonts at hand."""

from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps

from crnn.data.synth.glyphs import GLYPHS, Glyph, Type
from crnn.lines import Pixels

_MACHINES = 16
"""Derived from each monospaced face. Machine 0 keeps the font's own shapes."""
_UPPER_RIGHT, _LOWER_RIGHT, _UPPER_LEFT, _LOWER_LEFT = "cCGsSr5", "ceCt", "a23", "sS359"
"""Where letters have a free end, which typewriter faces curl inwards until it nearly closes."""
_CROWDED = "mwMW"
"""Squeezed to the pitch, their strokes run together."""
_STOPS = ".:"
"""A key's whole force falls on a small face, and makes it large."""


def typebars(rng: Random, type_: Type, text: str) -> dict[str, Glyph]:
    """The text's glyphs on one machine."""
    machine = rng.randrange(_MACHINES) if type_.face.monospaced else 1
    return GLYPHS.get((type_, machine), text, lambda symbol: _typebar(type_, symbol, machine))


def _typebar(type_: Type, symbol: str, machine: int) -> Glyph:
    """The glyph at a fixed pitch, with this machine's x-height and its own slight misalignment."""
    glyph, size = type_.glyphs(symbol)[symbol], type_.size
    ink = np.frombuffer(glyph.ink, np.uint8).reshape(-1, type_.rows)
    pitch = glyph.advance if type_.face.monospaced else 0.62 * size
    if not len(ink) or not machine:
        return glyph._replace(advance=pitch)

    design = Random(f"{type_.face.family}/{machine}")
    bar = Random(f"{type_.face.family}/{machine}/{symbol}")
    height = type_.baseline - type_.top
    levels = np.array([0, type_.top, type_.baseline - 0.7 * height, type_.baseline, type_.rows])
    moved = levels + np.array([0, 0, design.uniform(-0.04, 0.13) * height, 0, 0])
    moved[1:4] += bar.gauss(0, 0.015 * size)
    source = np.interp(np.arange(type_.rows), moved, levels)
    weights = (1 - np.abs(np.arange(type_.rows)[:, None] - source)).clip(0)
    reach = design.uniform(0, 0.11) * bar.uniform(0.7, 1.3) * size
    image = Image.fromarray((_curled(ink, symbol, round(reach)) @ weights).astype(np.uint8))

    widened = len(ink) * (1 if type_.face.monospaced else 1.25) * bar.uniform(0.88, 1.12)
    width = max(1, round(min(widened, pitch)))
    image = image.resize((type_.rows, width), Image.Resampling.BICUBIC)
    if symbol in _CROWDED and design.random() < 0.6:
        image = image.resize((type_.rows, max(1, round(width * bar.uniform(0.8, 1)))))
        image = _spread(image, (0, bar.uniform(0.01, 0.05) * size), gain=1.25)
    elif symbol in _STOPS and design.random() < 0.7:
        image = ImageChops.offset(image, round(bar.uniform(-0.02, 0.07) * size), 0)
        image = _spread(image, (bar.uniform(0.015, 0.05) * size,) * 2, gain=2.5)
    left = (pitch - image.height) / 2 + bar.gauss(0, 0.015 * size)
    return Glyph(image.tobytes(), round(left), pitch)


def _spread(image: Image.Image, radii: tuple[float, float], gain: float) -> Image.Image:
    blurred = ImageOps.expand(image, (0, 1)).filter(ImageFilter.BoxBlur(radii))
    return blurred.point(lambda level: gain * level)


def _curled(ink: Pixels, symbol: str, reach: int) -> Pixels:
    """With its free ends drawn `reach` rows towards the middle. Columns come first."""
    inked = np.flatnonzero(ink.max(axis=0))
    columns = np.flatnonzero(ink.max(axis=1))
    if not len(inked):
        return ink
    band, third = max(len(columns) // 4, 1), len(inked) // 3
    left, right = slice(columns[0] + band), slice(columns[-1] + 1 - band, None)
    top, bottom = np.arange(inked[0], inked[0] + third), np.arange(inked[-1] - third, inked[-1]) + 1
    ends = (
        (_UPPER_RIGHT, right, top, 1),
        (_LOWER_RIGHT, right, bottom, -1),
        (_UPPER_LEFT, left, top, 1),
        (_LOWER_LEFT, left, bottom, -1),
    )
    curled = ink.copy()
    for symbols, side, rows, inwards in ends:
        for step in range(1, reach + 1) if symbol in symbols else ():
            drawn = rows + inwards * step
            curled[side, drawn] = np.maximum(curled[side, drawn], ink[side, rows])
    return curled
