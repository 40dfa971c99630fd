"""A line's image, cut from its page and masked by its polygon."""

import functools
import os
import threading

import numpy as np
from PIL import Image, ImageDraw

from crnn.errors import ImageError
from crnn.images import open_image
from crnn.records import Record

Point = tuple[float, float]

_decoding = threading.Lock()


class PageRegion(Record, frozen=True):
    path: str
    """The page's image."""
    line_id: str
    polygon: tuple[Point, ...]
    page_size: Point | None = None
    """The page's size in the polygon's units, which need not be this image's pixels."""

    def open(self) -> Image.Image:
        if len(self.polygon) < 3:
            raise ImageError(f"{self.path}: line {self.line_id} has neither a polygon nor a box")
        page = _page_image(self.path)
        points = np.array(self.polygon) * np.divide(page.size, self.page_size or page.size)
        points = points.clip(0, page.size).round().astype(int)
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        if left == right or top == bottom:
            raise ImageError(f"{self.path}: line {self.line_id} covers no part of the page")
        line = page.crop((left, top, right, bottom))
        mask = Image.new("L", line.size)
        ImageDraw.Draw(mask).polygon((points - (left, top)).ravel().tolist(), fill=255)
        return Image.composite(line, Image.new(line.mode, line.size, _paper(line, mask)), mask)


def _paper(line: Image.Image, mask: Image.Image) -> tuple[int, ...]:
    """The median colour inside the polygon. Any other filling would draw an edge around it."""
    counts = np.array(line.histogram(mask)).reshape(-1, 256).cumsum(axis=1)
    return tuple(int(np.searchsorted(band, band[-1] / 2)) for band in counts)


def _page_image(path: str) -> Image.Image:
    """A page's lines come one after another, from several threads; it is decoded once for all."""
    modified = os.path.getmtime(path) if os.path.exists(path) else None
    with _decoding:
        return _decoded(path, modified)


@functools.lru_cache(maxsize=2)
def _decoded(path: str, modified: float | None) -> Image.Image:
    return open_image(path)
