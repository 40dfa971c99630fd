"""One font file: its faces, and the symbols that each really shows."""

import logging
import re
import string
from dataclasses import dataclass, replace

from fontTools import agl
from fontTools.ttLib import TTCollection, TTFont
from PIL import ImageFont

from crnn.data.synth.scripts import changes_form

LIGATURES = {"ffi": "ﬃ", "ffl": "ﬄ", "ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ"}

_PROBE_SIZE = 64
_LATIN_PROBE = "Hdpg"
_MOST_INSTANCES = 6
_MOST_NAMED_GLYPHS = 10_000
"""Larger fonts are for Chinese and the like. Their glyph names are slow to read and say nothing."""

logging.getLogger("fontTools").setLevel(logging.ERROR)  # It remarks on every odd timestamp.


@dataclass(frozen=True, slots=True)
class Face:
    path: str
    index: int
    """Within a collection."""
    instance: bytes | None
    """Of a variable font."""
    family: str
    style: str
    """Such as `bold italic`."""
    monospaced: bool
    ligatures: tuple[str, ...]
    ascent: float
    descent: float
    """How far the letters reach from the baseline, in ems."""

    @property
    def upright(self) -> bool:
        return not re.search("italic|oblique|slant", self.style)

    @property
    def plain(self) -> bool:
        variant = re.search("bold|black|heavy|light|thin|hairline|cond|narrow", self.style)
        return self.upright and not variant


def open_font(
    path: str, index: int, instance: bytes | None, em: float, shaping: bool = False
) -> ImageFont.FreeTypeFont:
    engine = ImageFont.Layout.RAQM if shaping else ImageFont.Layout.BASIC
    # Not `truetype`, which answers a broken file with a system font of the same name.
    font = ImageFont.FreeTypeFont(path, em, index, layout_engine=engine)
    if instance:
        font.set_variation_by_name(instance)
    return font


def read_faces(path: str, wanted: frozenset[str]) -> list[tuple[Face, frozenset[str]]]:
    """Each face that shows any of the wanted symbols, with those that it shows."""
    with open(path, "rb") as file:
        collection = file.read(4) == b"ttcf"
        members = TTCollection(file, lazy=True).fonts if collection else [TTFont(file, lazy=True)]
        faces = [
            found
            for index, tables in enumerate(members)
            for found in _faces_of(path, index, tables, wanted)
        ]
    # The members of a collection differ in name more than in design.
    return [(replace(face, family=faces[0][0].family), shown) for face, shown in faces]


def _faces_of(
    path: str, index: int, tables: TTFont, wanted: frozenset[str]
) -> list[tuple[Face, frozenset[str]]]:
    if (count := tables["maxp"].numGlyphs) > _MOST_NAMED_GLYPHS:
        tables.setGlyphOrder(list(map(str, range(count))))
    glyph_names = tables.getBestCmap() or {}
    shown = {
        symbol
        for symbol in wanted
        if ord(symbol) in glyph_names
        and not _names_another_symbol(glyph_names[ord(symbol)], ord(symbol))
        and ("GSUB" in tables or "morx" in tables or not changes_form(symbol))
    }
    font = open_font(path, index, None, _PROBE_SIZE)
    has_latin = all(ord(letter) in glyph_names for letter in string.ascii_letters)
    if has_latin and not _has_capitals(font):
        shown = {symbol for symbol in shown if ord(symbol) >= 0x250 and symbol.isalpha()}
    elif has_latin and not _has_small_letters(font):
        shown = {symbol for symbol in shown if not symbol.islower()}
    if not shown - {" "}:
        return []

    _, top, _, bottom = font.getbbox(_probe(shown, has_latin), anchor="ls")
    if bottom <= top:
        return []
    ligatures = tuple(letters for letters, one in LIGATURES.items() if ord(one) in glyph_names)
    monospaced = has_latin and font.getlength("i") == font.getlength("m")
    family, style = font.getname()
    instances: list[bytes | None] = [*font.get_variation_names()] if "fvar" in tables else []
    return [
        (
            Face(
                path,
                index,
                instance,
                family=family or path,
                style=(instance.decode(errors="replace") if instance else style or "").lower(),
                monospaced=monospaced,
                ligatures=() if monospaced else ligatures,
                ascent=-top / _PROBE_SIZE,
                descent=bottom / _PROBE_SIZE,
            ),
            frozenset(shown),
        )
        for instance in instances[:: 1 + len(instances) // _MOST_INSTANCES] or [None]
    ]


def _names_another_symbol(glyph_name: str, code: int) -> bool:
    """Symbol and TeX fonts put `alpha` at a, or `exclamdown` at <."""
    if code > 0x7F:
        return glyph_name == ".notdef"
    named = agl.toUnicode(glyph_name)
    # Fonts often serve the space and the hyphen with the glyph of a look-alike.
    return named not in ("", chr(code)) and named not in "\xa0\xad‐‑−"


def _heights(font: ImageFont.FreeTypeFont, letters: str) -> list[tuple[float, float]]:
    """How far each letter reaches above and below the baseline."""
    boxes = (font.getbbox(letter, anchor="ls") for letter in letters)
    return [(-top, bottom) for _, top, _, bottom in boxes]


def _has_capitals(font: ImageFont.FreeTypeFont) -> bool:
    """Dingbats have no row of capitals with a small full stop. A hand's row is far from level."""
    *capitals, stop = (above for above, _ in _heights(font, "EHN."))
    return min(capitals) > 0.6 * max(capitals) and stop < 0.5 * min(capitals)


def _has_small_letters(font: ImageFont.FreeTypeFont) -> bool:
    """Capitals and small capitals have no ascenders or descenders."""
    (n, baseline), (h, _), (_, p) = _heights(font, "nhp")
    return h > 1.1 * n and p - baseline > 0.1 * n


def _probe(shown: set[str], has_latin: bool) -> str:
    """Letters that span the height of the script."""
    letters = sorted(filter(str.isalpha, shown))
    if has_latin and (not letters or ord(letters[len(letters) // 2]) < 0x530):
        return _LATIN_PROBE
    letters = letters or sorted(shown)
    return "".join(letters[:: 1 + len(letters) // 40])
