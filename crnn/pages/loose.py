"""Tells a tight line, which is read as it is, from an image whose lines have to be found."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn.pages.crop import cut_line
from crnn.pages.finder import Finder
from crnn.pages.layout import Layout, TextLine
from crnn.text import Direction

ROWS, MOST_COLUMNS, PARTS = 40, 128, 8
"""The grid that is sampled, which takes a thirtieth of the time of reading the line."""
FAINT = 40
"""Grey levels. Below this, only the finder can tell writing from show-through."""
LEAST_BODY = 0.2
"""The share of a tight line's rows that its small letters fill."""
MOST_RISE = 0.8
"""From end to end, in heights of the small letters."""
PAGE_ROWS = 200
FILLED = 0.55
"""A line that is this high, as a share of its image, gains nothing from being cut out."""


def is_tight_line(image: Image.Image) -> bool:
    """A quick test. It errs towards False, since the finder then decides."""
    width, height = image.size
    if height < 16:
        return True
    is_short = width < 5 * height
    columns = min(max(8 * width // height // PARTS, 4) * PARTS, MOST_COLUMNS)
    sampled = image.resize((columns + 1, ROWS), Image.Resampling.NEAREST).convert("L")
    # Changes along a row show letters, whatever their colour, but not rules, frames or shading.
    changes = np.abs(np.diff(np.asarray(sampled, np.int16), axis=1))
    strongest = int(changes.max())
    if strongest < FAINT / (1 + is_short) or (is_short and height > PAGE_ROWS):
        return False
    changes *= changes > strongest // 5
    parts = changes.reshape(ROWS, PARTS, -1).sum(axis=2, dtype=np.float32)
    profile = np.convolve(parts.sum(axis=1), (1, 2, 1), "same")
    if not is_short and profile.min() > 0.5 * profile.max():  # Grain.
        return False
    edges = np.flatnonzero(np.diff(profile > 0.3 * profile.max(), prepend=False, append=False))
    bands = edges.reshape(-1, 2).tolist()
    top, bottom = max(bands, key=lambda band: (0 < band[0] < band[1] < ROWS, band[1] - band[0]))
    body = bottom - top
    # A band at the upper or lower edge is a neighbour that has been cut through.
    others = (b for b in bands if 0 < b[0] != top and b[1] < ROWS and b[1] - b[0] > 0.6 * body)
    if any(max(start - bottom, top - end) > 0.35 * body for start, end in others):
        return False
    if body < LEAST_BODY * ROWS:
        return False
    rise = _rise(parts[max(top - body // 2, 0) : bottom + body // 2])
    return rise < MOST_RISE * (2 if is_short else 1)


def _rise(parts: NDArray[np.float32]) -> float:
    """How far the text's middle moves over the line's length, beside the text's own height."""
    totals = parts.sum(axis=0)
    (places,) = np.nonzero(totals > 0.2 * totals.max())
    if len(places) < 2:
        return 0
    weights = np.square(parts[:, places])
    weights /= weights.sum(axis=0)
    rows, along = np.arange(len(weights)), places - places.mean()
    middles = rows @ weights
    spread = np.sqrt(np.abs(np.square(rows) @ weights - np.square(middles)).mean())
    slope = along @ middles / (along @ along)
    return float(abs(slope) * (np.ptp(places) + 1) / max(3.5 * spread, 1))


def lines_of(image: Image.Image, finder: Finder, direction: Direction) -> Layout | None:
    """The lines to read, or None if the image is best read as it is."""
    if is_tight_line(image):
        return None
    layout = finder(image, direction)
    is_crop = image.height <= PAGE_ROWS or image.width >= 4 * image.height
    if not layout.lines:
        return None if is_crop and _has_ink(image) else layout
    if is_crop and not layout.turn:
        layout = _without_slivers(layout)
        lines = layout.lines
        if all(sum(line.heights or ()) > FILLED * image.height for line in lines):
            return None
    return layout


def cut_if_loose(image: Image.Image, finder: Finder) -> Image.Image:
    """The one line that `predict` would read in the image; otherwise the image itself."""
    layout = lines_of(image, finder, "ltr")
    return cut_line(image, layout.lines[0]).image if layout and len(layout.lines) == 1 else image


def _has_ink(image: Image.Image) -> bool:
    """Something that stands out from both the paper and its grain."""
    pixels = np.asarray(image.convert("RGB").reduce(max(image.height // 24, 1)), np.int16)
    distance = np.abs(pixels - np.median(pixels, axis=(0, 1))).max(axis=2)
    return bool(distance.max() > max(0.7 * FAINT, 8 * np.median(distance)))


def _without_slivers(layout: Layout) -> Layout:
    """Neighbours that the crop has cut through are not among its lines."""

    def is_whole(line: TextLine) -> bool:
        above, below = line.heights or (0, 0)
        row = sum(row for _, row in line.baseline) / len(line.baseline)
        return 0.6 * above <= row <= layout.size[1] - 0.2 * below

    regions = [replace(r, lines=tuple(filter(is_whole, r.lines))) for r in layout.regions]
    return replace(layout, regions=tuple(region for region in regions if region.lines))
