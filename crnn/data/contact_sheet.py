"""One picture of many lines as the network sees them, each under its label."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from crnn.data.synth.fonts import font_files
from crnn.lines import Pixels
from crnn.text import direction_of, to_display

_MAX_LINE_WIDTH = 2400
_GAP = 8
_CAPTION_HEIGHT = 22


class Exhibit(NamedTuple):
    label: str
    versions: Sequence[Pixels]
    """Shown one below another."""
    reading: str | None = None
    """What a model read, shown under them."""


def contact_sheet(exhibits: Sequence[Exhibit], least_width: int = 1200) -> Image.Image:
    """Tiles are numbered from 1, and fill each row from the left."""
    font_file = next(path for path in font_files("builtin") if path.endswith("DejaVuSans.ttf"))
    font = ImageFont.truetype(font_file, 14)
    tiles = [_tile(number, exhibit, font) for number, exhibit in enumerate(exhibits, start=1)]
    width = max(least_width, *(tile.width + 2 * _GAP for tile in tiles))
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
    label, reading = (_drawable(text, font) for text in (exhibit.label, exhibit.reading or ""))
    indent = round(font.getlength(f"{number}  "))
    widths = [pixels.shape[2] for pixels in exhibit.versions]
    captions = [indent + round(font.getlength(text)) for text in (label, reading)]
    width = min(max(*captions, *widths), _MAX_LINE_WIDTH)
    step = exhibit.versions[0].shape[1] + 2
    bottom = _CAPTION_HEIGHT + step * len(widths)
    height = bottom if exhibit.reading is None else bottom + _CAPTION_HEIGHT
    tile = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(tile)
    draw.text((0, 2), str(number), fill="grey", font=font)
    draw.text((indent, 2), label, fill="black", font=font)
    draw.text((indent, bottom), reading, fill="green" if reading == label else "red", font=font)
    for row, pixels in enumerate(exhibit.versions):
        plane = pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)
        tile.paste(Image.fromarray(plane), (0, _CAPTION_HEIGHT + row * step))
    return tile


def _drawable(text: str, font: ImageFont.FreeTypeFont) -> str:
    """Without a shaping engine, Pillow draws symbols in the order given."""
    is_basic = font.layout_engine == ImageFont.Layout.BASIC
    return to_display(text, direction_of([text])) if is_basic else text
