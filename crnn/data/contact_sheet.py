"""One picture of many lines as the network sees them, each under its label."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from crnn.data.synth.fonts import font_files
from crnn.lines import Pixels
from crnn.text import direction_of, to_display

_MAX_LINE_WIDTH = 2400
_SHEET_WIDTH = 1200
_GAP = 8
_CAPTION_HEIGHT = 22


class Exhibit(NamedTuple):
    label: str
    versions: Sequence[Pixels]
    """Shown one below another."""


def contact_sheet(exhibits: Sequence[Exhibit]) -> Image.Image:
    """Tiles are numbered from 1, and fill each row from the left."""
    font_file = next(path for path in font_files("builtin") if path.endswith("DejaVuSans.ttf"))
    font = ImageFont.truetype(font_file, 14)
    tiles = [_tile(number, exhibit, font) for number, exhibit in enumerate(exhibits, start=1)]
    width = max(_SHEET_WIDTH, *(tile.width + 2 * _GAP for tile in tiles))
    row_height = max(tile.height for tile in tiles) + _GAP
    places, left, top = [], _GAP, _GAP
    for tile in tiles:
        if left + tile.width + _GAP > width:
            left, top = _GAP, top + row_height
        places.append((left, top))
        left += tile.width + 2 * _GAP
    sheet = Image.new("RGB", (width, top + row_height), "white")
    for tile, place in zip(tiles, places, strict=True):
        sheet.paste(tile, place)
    return sheet


def _tile(number: int, exhibit: Exhibit, font: ImageFont.FreeTypeFont) -> Image.Image:
    label = exhibit.label
    if font.layout_engine == ImageFont.Layout.BASIC:  # It draws symbols in the order given.
        label = to_display(label, direction_of([label]))
    indent = round(font.getlength(f"{number}  "))
    widths = [pixels.shape[2] for pixels in exhibit.versions]
    width = min(max(indent + round(font.getlength(label)), *widths), _MAX_LINE_WIDTH)
    step = exhibit.versions[0].shape[1] + 2
    tile = Image.new("RGB", (width, _CAPTION_HEIGHT + step * len(widths)), "white")
    draw = ImageDraw.Draw(tile)
    draw.text((0, 2), str(number), fill="grey", font=font)
    draw.text((indent, 2), label, fill="black", font=font)
    for row, pixels in enumerate(exhibit.versions):
        plane = pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)
        tile.paste(Image.fromarray(plane), (0, _CAPTION_HEIGHT + row * step))
    return tile
