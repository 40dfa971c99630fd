"""Invisible text over the words of a page, in a font without shapes that serves every script."""

import functools
import io
import math
import zlib
from collections.abc import Iterator
from typing import Any

import pikepdf
from pikepdf import Dictionary, Matrix, Name, Rectangle

from crnn.pages.layout import Box, Layout, Point, TextLine, box_around
from crnn.text import Direction, line_direction, to_display

ASCENT, DESCENT, ADVANCE = 0.8, 0.2, 0.5
"""Of the font's one glyph, in its size."""
LEVELLED = math.radians(10)
"""Up to this slope each word is set level, since viewers break a sloping word into letters."""
SAME_LINE = 0.45
"""Poppler splits a line that drifts by half its height, so a slight drift is reduced to this."""
COVERED = 0.3
"""A word has its text already if that covers this share of it."""

_FONT_NAME = "Invisible"
_TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


class TextLayer:
    """Adds text to the pages of one PDF. Call `finish` before that is saved."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._font = pdf.make_indirect(Dictionary())
        self._codes: dict[str, int] = {}

    def add(self, page: pikepdf.Page, layout: Layout, taken: list[Box]) -> None:
        """`taken` is where the page has text already, in its own units."""
        matrix = _from_pixels(page, layout.size)
        lines = (line.moved(matrix.transform) for line in layout.lines)
        shown = "".join(part for at in lines for part in self._line(at, layout.direction, taken))
        if shown:
            # Before the page's own contents, which may leave any graphics state behind them.
            content = f"q BT 3 Tr {self._font_name(page)} 1 Tf\n{shown}ET Q\n"
            page.contents_add(self._stream(content.encode()), prepend=True)

    def finish(self) -> None:
        if not self._codes:
            return
        pairs = [
            f"<{code:04x}> <{symbol.encode('utf-16-be', 'replace').hex()}>\n"
            for symbol, code in self._codes.items()
        ]
        groups = (pairs[start : start + 100] for start in range(0, len(pairs), 100))
        ranges = "".join(f"{len(each)} beginbfchar\n{''.join(each)}endbfchar\n" for each in groups)
        name, top, bottom = Name(f"/{_FONT_NAME}"), round(1000 * ASCENT), round(-1000 * DESCENT)
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=name,
            FontBBox=[0, bottom, round(1000 * ADVANCE), top],
            FontFile2=self._stream(_font_file(), Length1=len(_font_file())),
            Ascent=top,
            Descent=bottom,
            CapHeight=top,
            Flags=5,
            ItalicAngle=0,
            StemV=80,
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=name,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            CIDToGIDMap=self._stream(b"\0\1" * (len(self._codes) + 1)),
            DW=round(1000 * ADVANCE),
            FontDescriptor=self._pdf.make_indirect(descriptor),
        )
        font = self._font
        font.Type, font.Subtype, font.BaseFont = Name.Font, Name.Type0, name
        font.Encoding, font.DescendantFonts = Name("/Identity-H"), [self._pdf.make_indirect(glyphs)]
        font.ToUnicode = self._stream(_TO_UNICODE.format(ranges).encode())

    def _line(self, line: TextLine, direction: Direction, taken: list[Box]) -> Iterator[str]:
        """Viewers expect symbols from left to right, and put them into logical order themselves."""
        words = [word for word in line.words if not _is_covered(box_around(word.outline), taken)]
        if not words:
            return
        cos, sin = _bearing(words[0].outline[3], words[0].outline[2])
        size = max(math.dist(words[0].outline[0], words[0].outline[3]), 0.1)
        base = line_direction(line.text or "", direction) or "ltr"
        spans = []
        for word in words:
            along = [x * cos + y * sin for x, y in word.outline]
            middle = sum(y * cos - x * sin for x, y in word.outline) / 4
            ends = (along[0] + along[3]) / 2, (along[1] + along[2]) / 2
            spans.append((*ends, middle - (0.5 - DESCENT) * size, to_display(word.text, base)))
        spans.sort()
        levels = [span[2] for span in spans]
        centre, drift = (min(levels) + max(levels)) / 2, (max(levels) - min(levels)) / size
        kept = SAME_LINE / drift if SAME_LINE < drift < 2.5 * SAME_LINE else 1
        for number, (start, end, level, text) in enumerate(spans, start=1):
            stretch = max(end - start, 0.1) / (len(text) * ADVANCE)
            level = centre + (level - centre) * kept
            x, y = start * cos - level * sin, start * sin + level * cos
            matrix = stretch * cos, stretch * sin, -size * sin, size * cos, x, y
            # PDFium takes two symbols to tell which way a string runs.
            spaced = text + " " * (number < len(spans) or len(text) == 1)
            yield f"{' '.join(f'{at:.2f}' for at in matrix)} Tm <{self._coded(spaced)}> Tj\n"

    def _coded(self, text: str) -> str:
        codes = self._codes
        return "".join(f"{codes.setdefault(symbol, len(codes) + 1):04x}" for symbol in text)

    def _font_name(self, page: pikepdf.Page) -> str:
        """Pages may share their resources, which may hold the font of an earlier run."""
        fonts, name = page.resources.get("/Font", Dictionary()), f"/{_FONT_NAME}"
        while name in fonts and fonts[name].objgen != self._font.objgen:
            name += "_"
        page.add_resource(self._font, Name.Font, Name(name), replace_existing=False)
        return name

    def _stream(self, data: bytes, **entries: Any) -> pikepdf.Stream:
        return self._pdf.make_stream(zlib.compress(data), Filter=Name.FlateDecode, **entries)


def _from_pixels(page: pikepdf.Page, size: tuple[int, int]) -> Matrix:
    """A viewer shows what lies in both the media box and the crop box, turned by `/Rotate`."""
    media, crop = (Rectangle(pikepdf.Array(box)) for box in (page.mediabox, page.cropbox))
    shown = media & crop
    shown = shown if shown.width > 0 and shown.height > 0 else media
    to_square = Matrix(1 / size[0], 0, 0, -1 / size[1], -0.5, 0.5)
    unturned = Matrix().rotated(int(page.obj.get("/Rotate", 0)) // 90 * 90)
    centre = (shown.llx + shown.urx) / 2, (shown.lly + shown.ury) / 2
    return to_square @ unturned @ Matrix(shown.width, 0, 0, shown.height, *centre)


def _bearing(start: Point, end: Point) -> tuple[float, float]:
    angle = math.atan2(end[1] - start[1], end[0] - start[0])
    level = round(angle / (math.pi / 2)) * math.pi / 2
    angle = level if abs(angle - level) <= LEVELLED else angle
    return math.cos(angle), math.sin(angle)


def _is_covered(box: Box, others: list[Box]) -> bool:
    covered = sum(
        max(min(box[2], other[2]) - max(box[0], other[0]), 0)
        * max(min(box[3], other[3]) - max(box[1], other[1]), 0)
        for other in others
    )
    return covered > COVERED * (box[2] - box[0]) * (box[3] - box[1])


@functools.cache
def _font_file() -> bytes:
    """Its glyph has no area, but reaches two corners, by which PDFium measures a selection."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    top, bottom, advance = round(1000 * ASCENT), round(-1000 * DESCENT), round(1000 * ADVANCE)
    pen = TTGlyphPen(None)
    for corner in ((0, bottom), (advance, top)):
        pen.moveTo(corner)
        pen.lineTo((abs(corner[0] - 1), corner[1]))
        pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "blank": pen.glyph()}
    font = FontBuilder(1000, isTTF=True)
    font.updateHead(created=0x7C25B080, modified=0x7C25B080)  # 1970, so that output repeats.
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (advance, 0)))
    font.setupHorizontalHeader(ascent=top, descent=bottom)
    font.setupNameTable({"familyName": _FONT_NAME, "styleName": "Regular"})
    font.setupPost()
    font.save(file := io.BytesIO())
    return file.getvalue()
