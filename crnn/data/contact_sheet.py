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


class Tile(NamedTuple):
    label: str
    versions: Sequence[Pixels]
    """Shown one below another."""
    reading: str | None = None
    """What a model read, shown under them."""


def contact_sheet(tiles: Sequence[Tile], least_width: int = 1200) -> Image.Image:
    """Tiles are numbered from 1, and fill each row from the left."""
    font_file = next(path for path in font_files("builtin") if path.endswith("DejaVuSans.ttf"))
    font = ImageFont.truetype(font_file, 14)
    drawn = [_draw(number, tile, font) for number, tile in enumerate(tiles, start=1)]
    width = max(least_width, *(picture.width + 2 * _GAP for picture in drawn))
    row_height = max(picture.height for picture in drawn) + _GAP
    places, left, top = [], _GAP, _GAP
    for picture in drawn:
        if left + picture.width + _GAP > width:
            left, top = _GAP, top + row_height
        places.append((left, top))
        left += picture.width + 2 * _GAP
    sheet = Image.new("RGB", (width, top + row_height), "white")
    for picture, place in zip(drawn, places, strict=True):
        sheet.paste(picture, place)
    return sheet


def _draw(number: int, tile: Tile, font: ImageFont.FreeTypeFont) -> Image.Image:
    label, reading = (_drawable(text, font) for text in (tile.label, tile.reading or ""))
    indent = round(font.getlength(f"{number}  "))
    widths = [pixels.shape[2] for pixels in tile.versions]
    captions = [indent + round(font.getlength(text)) for text in (label, reading)]
    width = min(max(*captions, *widths), _MAX_LINE_WIDTH)
    step = tile.versions[0].shape[1] + 2
    bottom = _CAPTION_HEIGHT + step * len(widths)
    height = bottom if tile.reading is None else bottom + _CAPTION_HEIGHT
    picture = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((0, 2), str(number), fill="grey", font=font)
    draw.text((indent, 2), label, fill="black", font=font)
    draw.text((indent, bottom), reading, fill="green" if reading == label else "red", font=font)
    for row, pixels in enumerate(tile.versions):
        plane = pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)
        picture.paste(Image.fromarray(plane), (0, _CAPTION_HEIGHT + row * step))
    return picture


def _drawable(text: str, font: ImageFont.FreeTypeFont) -> str:
    """Without a shaping engine, Pillow draws symbols in the order given."""
    is_basic = font.layout_engine == ImageFont.Layout.BASIC
    return to_display(text, direction_of([text])) if is_basic else text
