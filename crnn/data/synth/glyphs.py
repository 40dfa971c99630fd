"""Ink from FreeType: single glyphs, which are cached, and whole shaped lines.

Ink is stored column by column, as [columns, rows]. Every glyph of one size has the same rows, so
setting one in a line is a single copy of bytes.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from crnn.data.synth.faces import Face, open_font
from crnn.data.synth.scripts import is_invisible
from crnn.lines import Pixels
from crnn.text import Direction

_NO_SUCH_SYMBOL = "\U0010ffff"


class Glyph(NamedTuple):
    ink: bytes
    left: int
    """From the pen to the first column."""
    advance: float


class Type:
    """A face at the size where its ascenders and descenders span `size` rows."""

    def __init__(self, face: Face, size: int) -> None:
        self.face = face
        self.size = size
        self.top = size * 2 // 3
        """The row of the ascenders. As many are spare below the descenders."""
        self.rows = size + 2 * self.top
        self._em = size / (face.ascent + face.descent)
        self.baseline = self.top + round(face.ascent * self._em)

    def glyph(self, symbol: str) -> Glyph:
        return _glyph(self, symbol)

    def shows(self, text: str) -> bool:
        """A font can list a symbol and yet draw nothing for it, or its box for missing ones."""
        try:
            wrong = (b"", _glyph(self, _NO_SUCH_SYMBOL).ink)
            return all(_glyph(self, s).ink not in wrong or is_invisible(s) for s in set(text))
        except OSError:  # A damaged outline.
            return False

    def shaped(self, text: str, direction: Direction) -> Pixels:
        ink, _ = self.draw(text, self.font(shaping=True), direction)
        return ink

    def font(self, shaping: bool = False) -> ImageFont.FreeTypeFont:
        return _open_font(self.face.path, self.face.index, self.face.instance, self._em, shaping)

    def draw(
        self, text: str, font: ImageFont.FreeTypeFont, direction: Direction | None = None
    ) -> tuple[Pixels, int]:
        """The columns that have ink, and the distance from the pen to the first."""
        pen = 2 * self.size
        width = math.ceil(font.getlength(text, direction=direction)) + 2 * pen
        canvas = Image.new("L", (width, self.rows))
        draw = ImageDraw.Draw(canvas)
        draw.text((pen, self.baseline), text, 255, font, anchor="ls", direction=direction)
        left, _, right, _ = canvas.getbbox() or (pen, 0, pen, 0)
        return np.asarray(canvas).T[left:right], left - pen


_open_font = lru_cache(maxsize=1024)(open_font)
type_of = lru_cache(maxsize=4096)(Type)


@lru_cache(maxsize=100_000)
def _glyph(type_: Type, symbol: str) -> Glyph:
    font = type_.font()
    ink, left = type_.draw(symbol, font)
    return Glyph(ink.tobytes(), left, font.getlength(symbol))


@lru_cache(maxsize=100_000)
def kerning(type_: Type, pair: str) -> float:
    # Only raqm reads OpenType kerning; without it Pillow still knows the older table.
    font = type_.font(shaping=can_shape())
    return font.getlength(pair) - font.getlength(pair[0]) - font.getlength(pair[1])


@cache
def can_shape() -> bool:
    return bool(features.check("raqm"))
