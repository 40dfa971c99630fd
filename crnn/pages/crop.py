"""The one way to cut a line from its page: straightened along its baseline, and upright."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn.errors import ImageError
from crnn.pages.layout import Box, Points, TextLine

Array = NDArray[np.float64]
PixelBox = tuple[int, int, int, int]

LEAST_ROWS = 64
"""A line of twice this height is cut at a fraction of the page's resolution."""
SMALL_ROWS = 32
ELONGATED = 3
"""An outline this many times as long as it is high tells the line's slope by itself."""


@dataclass(frozen=True, slots=True)
class LineFrame:
    """Coordinates along a baseline and down from it. Within them, the line is a rectangle."""

    origin: Array
    axes: Array
    """Unit vectors along the baseline's chord, and across it."""
    knots: Array
    """The baseline, as distances along the chord and from it."""

    @staticmethod
    def along(baseline: Points) -> "LineFrame":
        points = np.array(baseline, np.float64)
        x, y = (points[-1] - points[0]) / math.dist(baseline[0], baseline[-1])
        axes = np.array([[x, y], [-y, x]])
        knots = (points - points[0]) @ axes.T
        return LineFrame(points[0], axes, knots[knots[:, 0].argsort()].T)

    def from_page(self, points: Points | Array) -> Array:
        local: Array = (np.asarray(points) - self.origin) @ self.axes.T
        local[:, 1] -= np.interp(local[:, 0], *self.knots)
        return local

    def to_page(self, along: Array, down: Array | float) -> Array:
        bent = np.array([along, down + np.interp(along, *self.knots)])
        points: Array = self.origin + bent.T @ self.axes
        return points

    def stations(self, start: float, end: float) -> list[float]:
        """The ends, and the baseline's corners between them."""
        return [start, *(at for at in self.knots[0].tolist() if start < at < end), end]


@dataclass(frozen=True, slots=True)
class Crop:
    image: Image.Image
    frame: LineFrame
    extent: Box
    """The image's left, top, right and bottom in the frame."""

    def outline(self, start: float, end: float) -> Points:
        """Where some columns of the image lie on the page, clockwise from the upper left."""
        left, top, right, bottom = self.extent
        along = left + np.array([start, end, end, start]) * ((right - left) / self.image.width)
        return as_points(self.frame.to_page(along, np.array([top, top, bottom, bottom])))


def as_points(array: Array) -> Points:
    return tuple((x, y) for x, y in array.round(1).tolist())


def has_baseline(line: TextLine) -> bool:
    return len(line.baseline) > 1 and math.dist(line.baseline[0], line.baseline[-1]) >= 1


def outline_around(baseline: Points, above: float, below: float) -> Points:
    (left, top), (right, bottom) = baseline[0], baseline[-1]
    length = math.dist(baseline[0], baseline[-1])
    across, down = (top - bottom) / length, (right - left) / length
    sides = (-above, baseline), (below, baseline[::-1])
    return tuple(
        (round(x + reach * across, 1), round(y + reach * down, 1))
        for reach, points in sides
        for x, y in points
    )


def frame_of(line: TextLine) -> LineFrame:
    return LineFrame.along(line.baseline if has_baseline(line) else _axis(line.outline))


def cut_line(page: Image.Image, line: TextLine) -> Crop:
    """A line without `heights` is as large as its outline, and is masked by it."""
    is_measured = line.heights is not None and has_baseline(line)
    if not is_measured and len(line.outline) < 3:
        raise ImageError(f"line {line.id} has neither a polygon nor a box")
    frame = frame_of(line)
    polygon = None
    if line.heights and is_measured:
        above, below = line.heights
        extent = frame.knots[0, 0], -above, frame.knots[0, -1], below
    else:
        polygon = frame.from_page(np.clip(line.outline, 0, page.size))
        extent = (*polygon.min(axis=0), *polygon.max(axis=0))
    left, top, right, bottom = extent = tuple(round(float(at), 0) for at in extent)  # type: ignore[assignment]
    if right <= left or bottom <= top or right - left + bottom - top > 2 * sum(page.size):
        raise ImageError(f"line {line.id} covers no part of the page")
    rows = bottom - top
    # Small type is enlarged here, with a sharper filter than later scaling would use.
    shrink = (
        rows / SMALL_ROWS if rows < 0.7 * SMALL_ROWS and is_measured else max(rows // LEAST_ROWS, 1)
    )
    if (image := resampled(page, frame, extent, shrink)) is None:
        raise ImageError(f"line {line.id} covers no part of the page")
    if polygon is not None:
        from PIL import ImageDraw

        mask = Image.new("L", image.size)
        ImageDraw.Draw(mask).polygon(((polygon - (left, top)) / shrink).ravel().tolist(), fill=255)
        image = Image.composite(image, Image.new(image.mode, image.size, paper(image, mask)), mask)
    return Crop(image, frame, extent)


def resampled(
    page: Image.Image, frame: LineFrame, extent: Box, shrink: float = 1, fill: int | None = None
) -> Image.Image | None:
    """A rectangle of the frame; None if it misses the page. Beyond that lies paper, or `fill`."""
    left, top, right, bottom = extent
    size = max(round((right - left) / shrink), 1), round((bottom - top) / shrink)
    reduced = max(int(shrink), 1)
    blend = Image.Resampling.BICUBIC if shrink < 1 else Image.Resampling.BILINEAR
    if box := _whole_pixels(frame, extent, page.size):
        part = _reduced(page, box, reduced)
        return part if shrink >= 1 else part.resize(size, blend)
    step = (right - left) / size[0]
    columns = sorted({round((at - left) / step) for at in frame.stations(left, right)})
    along = left + np.array(columns) * step
    upper, lower = frame.to_page(along, top), frame.to_page(along, bottom)
    corners = np.vstack([upper, lower])
    low = np.floor(corners.min(axis=0) + 0.01).clip(0, page.size).astype(int)
    high = np.ceil(corners.max(axis=0) - 0.01).clip(0, page.size).astype(int)
    if (high <= low).any():
        return None
    part = _reduced(page, (*low.tolist(), *high.tolist()), reduced)
    quads = (np.hstack([upper[:-1], lower[:-1], lower[1:], upper[1:]]) - np.tile(low, 4)) / reduced
    boxes = [(a, 0, b, size[1]) for a, b in pairwise(columns)]
    mesh = list(zip(boxes, quads.tolist(), strict=True))
    is_inside = corners.min() >= 0 and (corners.max(axis=0) <= page.size).all()
    ground = None if is_inside else fill or paper(part)
    return part.transform(size, Image.Transform.MESH, mesh, blend, fillcolor=ground)


def _whole_pixels(frame: LineFrame, extent: Box, size: tuple[int, int]) -> PixelBox | None:
    """The page's own box, if the rectangle is one and needs no resampling."""
    if frame.axes[0, 0] != 1 or frame.knots[1].any():
        return None
    box = [edge + start for edge, start in zip(extent, 2 * frame.origin.tolist(), strict=True)]
    left, top, right, bottom = rounded = tuple(map(round, box))
    is_inside = 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
    return (left, top, right, bottom) if is_inside and math.dist(box, rounded) < 0.02 else None


def _reduced(page: Image.Image, box: PixelBox, factor: int) -> Image.Image:
    return page.reduce(factor, box) if factor > 1 else page.crop(box)


def paper(image: Image.Image, mask: Image.Image | None = None) -> tuple[int, ...]:
    """The median colour. Any other filling would draw an edge."""
    counts = np.array(image.histogram(mask)).reshape(-1, 256).cumsum(axis=1)
    return tuple(int(np.searchsorted(band, band[-1] / 2)) for band in counts)


def _axis(outline: Points) -> Points:
    """The direction in which a long outline is thinnest; level for any other."""
    points = np.array(outline)
    angles = np.radians(np.arange(-30, 30.1, 0.25))
    thickness = np.ptp(points @ np.stack([-np.sin(angles), np.cos(angles)]), axis=0)
    best, (width, height) = thickness.argmin(), np.ptp(points, axis=0)
    is_sloping = width > ELONGATED * thickness[best] and thickness[best] < 0.9 * height
    angle = angles[best] if is_sloping else 0
    return (0, 0), (10 * math.cos(angle), 10 * math.sin(angle))
