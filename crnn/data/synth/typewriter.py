"""Typewriter faces, of which few exist as fonts, derived from the fonts at hand."""

from random import Random

import numpy as np
from PIL import Image

from crnn.data.synth.glyphs import GLYPHS, Glyph, Type

_MACHINES = 10
"""Derived from each monospaced face. Machine 0 keeps the font's own proportions."""


def typebars(rng: Random, type_: Type, text: str) -> dict[str, Glyph]:
    """The text's glyphs on one machine."""
    machine = rng.randrange(_MACHINES) if type_.face.monospaced else 0
    return GLYPHS.get((type_, machine), text, lambda symbol: _typebar(type_, symbol, machine))


def _typebar(type_: Type, symbol: str, machine: int) -> Glyph:
    """The glyph at a fixed pitch, with this machine's x-height and its own slight misalignment."""
    glyph, size = type_.glyphs(symbol)[symbol], type_.size
    ink = np.frombuffer(glyph.ink, np.uint8).reshape(-1, type_.rows)
    pitch = glyph.advance if type_.face.monospaced else 0.62 * size
    if not len(ink) or (type_.face.monospaced and not machine):
        return glyph._replace(advance=pitch)

    design, bar = Random(machine), Random(f"{type_.face.family}/{machine}/{symbol}")
    height = type_.baseline - type_.top
    levels = np.array([0, type_.top, type_.baseline - 0.7 * height, type_.baseline, type_.rows])
    moved = levels + np.array([0, 0, design.uniform(-0.04, 0.13) * height, 0, 0])
    moved[1:4] += bar.gauss(0, 0.015 * size)
    source = np.interp(np.arange(type_.rows), moved, levels)
    weights = (1 - np.abs(np.arange(type_.rows)[:, None] - source)).clip(0)
    image = Image.fromarray((ink @ weights).astype(np.uint8))

    widened = len(ink) * (1 if type_.face.monospaced else 1.25) * bar.uniform(0.92, 1.1)
    width = max(1, round(min(widened, pitch)))
    image = image.resize((type_.rows, width), Image.Resampling.BICUBIC)
    return Glyph(image.tobytes(), round((pitch - width) / 2 + bar.gauss(0, 0.015 * size)), pitch)
