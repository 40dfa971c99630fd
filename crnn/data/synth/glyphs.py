"""Ink from FreeType: single glyphs, which are cached, and whole shaped lines.

Ink is stored column by column, as [columns, rows]. Every glyph of one size has the same rows, so
setting one in a line is a single copy of bytes.
"""

import math
from collections.abc import Callable, Hashable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from crnn.data.synth.faces import Face, open_font
from crnn.data.synth.scripts import is_invisible
from crnn.lines import Pixels
from crnn.text import Direction

_NO_SUCH_SYMBOL = "\U0010ffff"
_SMALL_CAPITALS = 0.82, 0.73
"""Their width and height, as shares of a capital's."""


class Glyph(NamedTuple):
    ink: bytes
    left: int
    """From the pen to the first column."""
    advance: float


class GlyphCache:
    """Sets of glyphs by key. When their ink passes `limit` bytes, it starts afresh."""

    def __init__(self, limit: int) -> None:
        self._limit, self._used = limit, 0
        self._sets: dict[Hashable, dict[str, Glyph]] = {}

    def get(self, key: Hashable, text: str, make: Callable[[str], Glyph]) -> dict[str, Glyph]:
        if self._used > self._limit:
            self._sets, self._used = {}, 0
        glyphs = self._sets.setdefault(key, {})
        for symbol in set(text).difference(glyphs):
            glyphs[symbol] = make(symbol)
            self._used += len(glyphs[symbol].ink)
        return glyphs


GLYPHS = GlyphCache(limit=256 << 20)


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

    def glyphs(self, text: str) -> dict[str, Glyph]:
        """At least those of the text. One that the font draws wrongly has no ink."""
        return GLYPHS.get(self, text, self._glyph)

    def small_capitals(self, text: str) -> dict[str, Glyph]:
        """Made from the text's capitals, since few fonts have their own."""
        return GLYPHS.get((self, "small"), text, self._small_capital)

    def shows(self, text: str) -> bool:
        glyphs = self.glyphs(text)
        return all(glyphs[symbol].ink or is_invisible(symbol) for symbol in set(text))

    def shaped(self, text: str, direction: Direction) -> Pixels:
        font = self.font(shaping=True)
        return self._draw(text, font, font.getlength(text, direction=direction), direction)[0]

    def font(self, shaping: bool = False) -> ImageFont.FreeTypeFont:
        return _open_font(self.face.path, self.face.index, self.face.instance, self._em, shaping)

    def _glyph(self, symbol: str) -> Glyph:
        """A font can list a symbol and yet draw nothing for it, or its box for missing ones."""
        glyph = self._as_drawn(symbol)
        return glyph._replace(ink=b"") if glyph.ink == self._missing else glyph

    def _small_capital(self, symbol: str) -> Glyph:
        ink, left, advance = self.glyphs(symbol)[symbol]
        if not ink:
            return Glyph(ink, left, advance)
        across, down = _SMALL_CAPITALS
        capital = Image.frombytes("L", (self.rows, len(ink) // self.rows), ink)
        size = round(capital.width * down), math.ceil(capital.height * across)
        small = Image.new("L", (self.rows, size[1]))
        small.paste(capital.resize(size), (round(self.baseline * (1 - down)), 0))
        return Glyph(small.tobytes(), round(left * across), advance * across)

    @cached_property
    def _missing(self) -> bytes:
        return self._as_drawn(_NO_SUCH_SYMBOL).ink

    def _as_drawn(self, symbol: str) -> Glyph:
        font = self.font()
        try:
            advance = font.getlength(symbol)
            ink, left = self._draw(symbol, font, advance, None)
        except OSError:  # A damaged outline.
            return Glyph(b"", 0, 0)
        return Glyph(ink.tobytes(), left, advance)

    def _draw(
        self, text: str, font: ImageFont.FreeTypeFont, advance: float, direction: Direction | None
    ) -> tuple[Pixels, int]:
        """The columns that have ink, and the distance from the pen to the first."""
        pen = self.size
        canvas = Image.new("L", (math.ceil(advance) + 2 * pen, self.rows))
        draw = ImageDraw.Draw(canvas)
        draw.text((pen, self.baseline), text, 255, font, anchor="ls", direction=direction)
        left, _, right, _ = canvas.getbbox() or (pen, 0, pen, 0)
        return np.asarray(canvas).T[left:right], left - pen


_open_font = lru_cache(maxsize=2048)(open_font)
type_of = lru_cache(maxsize=4096)(Type)


@lru_cache(maxsize=100_000)
def kerning(type_: Type, pair: str) -> float:
    # Only raqm reads OpenType kerning; without it Pillow still knows the older table.
    font = type_.font(shaping=can_shape())
    return font.getlength(pair) - font.getlength(pair[0]) - font.getlength(pair[1])


@cache
def can_shape() -> bool:
    return bool(features.check("raqm"))
