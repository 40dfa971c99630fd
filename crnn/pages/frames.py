"""Lays an XML file's coordinates over its image, or says why they do not fit it."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw

from crnn.errors import CrnnError
from crnn.images import Header, open_reduced, read_header
from crnn.pages.layout import Point, TextLine
from crnn.pages.markup import Markup, baseline_within

ASPECT_TOLERANCE = 0.05
OVERHANG = 0.05
"""The share of a page's size by which a line may reach beyond it."""
THUMBNAIL_SIDE = 600


@dataclass(frozen=True)
class Frame:
    """The XML's page, which covers the image once it is turned clockwise by `turn`."""

    extent: Point
    size: tuple[int, int]
    turn: int = 0

    def to_image(self, line: TextLine) -> TextLine:
        if self.turn and not line.baseline:
            line = replace(line, baseline=baseline_within(line.outline))
        return _carried(line, self.extent, self.size, self.turn)

    def from_image(self, line: TextLine) -> TextLine:
        return _carried(line, self.size, self.extent, -self.turn % 360)


def find_frame(markup: Markup, image_path: str) -> Frame:
    """XML may be about the image as shown, as stored before EXIF turns it, or at another scale."""
    header = read_header(image_path)
    lines = [line for region in markup.regions for line in region.lines if line.outline]
    frames = [frame for frame in _frames(markup, header) if _holds(frame.extent, lines)]
    if not frames:
        raise CrnnError(_mismatch(markup, header, image_path))
    if len({frame.turn for frame in frames}) == 1:
        return frames[0]
    image = open_reduced(image_path, 0, THUMBNAIL_SIDE)[0].convert("L")
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return max(frames, key=lambda frame: _strokes_under(lines, frame, image))


def _frames(markup: Markup, header: Header) -> list[Frame]:
    views = {(header.size, 0): None, (header.stored_size, header.turn): None}
    if stated := markup.size:
        if alike := [turn for size, turn in views if _has_shape(stated, size)]:
            return [Frame(stated, header.size, turn) for turn in alike]
        # Width and height were swapped, if the lines lie outside the page that is described.
        lines = [line for region in markup.regions for line in region.lines if line.outline]
        is_swapped = _has_shape(stated[::-1], header.size) and not _holds(stated, lines, share=0.9)
        return [Frame((stated[1], stated[0]), header.size)] if is_swapped else []
    scale = 1.0
    if markup.units_per_inch:
        if not header.dpi:
            return []
        scale = markup.units_per_inch / header.dpi
    return [Frame((size[0] * scale, size[1] * scale), header.size, turn) for size, turn in views]


def _has_shape(stated: tuple[float, ...], size: tuple[int, int]) -> bool:
    return abs(stated[0] * size[1] / (stated[1] * size[0]) - 1) <= ASPECT_TOLERANCE


def _holds(extent: Point, lines: list[TextLine], share: float = 0.5) -> bool:
    right, bottom = (length * (1 + OVERHANG) for length in extent)
    return sum(line.box[2] <= right and line.box[3] <= bottom for line in lines) >= share * len(
        lines
    )


def _strokes_under(lines: list[TextLine], frame: Frame, image: Image.Image) -> float:
    """The mean contrast between neighbouring pixels, where the lines would be."""
    mask = Image.new("1", image.size)
    small = replace(frame, size=image.size)
    for line in lines:
        if len(outline := small.to_image(line).outline) > 2:
            points = np.clip(outline, 0, image.size).ravel().tolist()
            ImageDraw.Draw(mask).polygon(points, fill=1)
    pixels, inside = np.asarray(image, np.int16), np.asarray(mask)
    strokes = np.abs(np.diff(pixels, axis=1, append=pixels[:, -1:]))
    strokes += np.abs(np.diff(pixels, axis=0, append=pixels[-1:]))
    return float(strokes[inside].sum() / max(inside.sum(), 1))


def _mismatch(markup: Markup, header: Header, image_path: str) -> str:
    image = f"{image_path}, which is {header.size[0]} x {header.size[1]} pixels"
    if markup.size:
        return (
            f"its page of {markup.size[0]:g} x {markup.size[1]:g} and the lines on it do not fit "
            f"{image}; give it the image that it was made from, neither turned nor cropped"
        )
    units = (
        "its units are not pixels" if markup.units_per_inch else "its lines lie outside the image"
    )
    return f"{units}, and it gives no page size to scale them to {image}; add that to its Page"


def _carried(line: TextLine, source: Point, target: Point, turn: int) -> TextLine:
    if source == target and not turn:
        return line

    def move(point: Point) -> Point:
        x, y = point[0] / source[0], point[1] / source[1]
        for _ in range(turn // 90):
            x, y = 1 - y, x
        return round(x * target[0], 6), round(y * target[1], 6)

    return line.moved(move, max(target) / max(source))
