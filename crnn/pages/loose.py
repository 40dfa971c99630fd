"""Tells a tight line, which is read as it is, from an image whose lines have to be found."""

import math
import re
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn.lines import as_grey
from crnn.pages.crop import outline_around
from crnn.pages.layout import Layout, Region, TextLine
from crnn.text import Direction

FindLines = Callable[[Image.Image, Direction], Layout]

ROWS, MOST_COLUMNS, PARTS = 40, 96, 8
"""The grid that is sampled."""
FAINT = 40
"""Grey levels. Below this, only the finder can tell writing from show-through."""
LEAST_BODY, LEAST_INKED = 0.2, 0.42
"""The shares of a tight line's rows that its small letters fill, and that have any ink."""
MOST_RISE = 0.8
"""From end to end, in heights of the small letters."""
PAGE_ROWS = 200
FILLED = 0.7
"""A line that is this high, as a share of its image, gains nothing from being cut out."""

_ROWS = np.arange(ROWS, dtype=np.float32)
_SMOOTHING = np.maximum(2 - np.abs(_ROWS - _ROWS[:, None]), 0)
_MOMENTS = _ROWS ** np.arange(3, dtype=np.float32)[:, None]
_BAND = re.compile(b"\x01+")


def is_tight_line(image: Image.Image) -> bool:
    """A quick test. It errs towards False, since the finder then decides."""
    width, height = image.size
    could_be_a_page = height > PAGE_ROWS and width < 5 * height
    return not could_be_a_page and _is_one_band(image)


def _is_one_band(image: Image.Image) -> bool:
    width, height = image.size
    is_short = width < 5 * height
    if height < (24 if is_short else 16):
        return True
    columns = min(max(6 * width // height // PARTS, 4) * PARTS, MOST_COLUMNS)
    sampled = image.resize((columns + 1, ROWS), Image.Resampling.NEAREST).convert("L")
    pixels = np.frombuffer(sampled.tobytes(), np.uint8).reshape(ROWS, -1).astype(np.float32)
    # Changes along a row show letters, whatever their colour, but not rules, frames or shading.
    changes = np.abs(pixels[:, 1:] - pixels[:, :-1])
    strongest = float(changes.max())
    if strongest < FAINT / (1 + 2 * is_short):
        return False
    changes *= changes > strongest / 5
    parts = changes @ _pooling(columns)
    profile = _SMOOTHING @ parts[:, -1]
    levels = profile.tolist()
    peak = max(levels)
    if not is_short and min(levels) > 0.5 * peak:  # Grain.
        return False
    if sum(level > 0.02 * peak for level in levels) < LEAST_INKED * ROWS:
        return False
    is_text = profile > (0.25 if is_short else 0.4) * peak
    bands = [band.span() for band in _BAND.finditer(is_text.tobytes())]
    top, bottom = max(
        bands, key=lambda band: (band[1] - band[0]) * (2 - (band[0] == 0 or band[1] == ROWS))
    )
    body = bottom - top
    # A band at the upper or lower edge is a neighbour that has been cut through.
    others = (b for b in bands if 0 < b[0] != top and b[1] < ROWS and b[1] - b[0] > 0.6 * body)
    if body < LEAST_BODY * ROWS or any(max(a - bottom, top - b) > 0.35 * body for a, b in others):
        return False
    near = slice(max(top - body // 2, 0), bottom + body // 2)
    moments = (_MOMENTS[:, near] @ np.square(parts[near, :-1])).T.tolist()
    return _rise(moments) < MOST_RISE * (2 if is_short else 1)


@cache
def _pooling(columns: int) -> NDArray[np.float32]:
    """Sums a row in parts, and last as a whole."""
    parts = np.eye(PARTS, dtype=np.float32).repeat(columns // PARTS, axis=0)
    return np.pad(parts, ((0, 0), (0, 1)), constant_values=1)


def _rise(moments: list[list[float]]) -> float:
    """How far the text's middle moves over the line's length, beside the text's own height."""
    least = 0.05 * max(mass for mass, _, _ in moments)
    inked = [(at, b / a, c / a - (b / a) ** 2) for at, (a, b, c) in enumerate(moments) if a > least]
    if len(inked) < 2:
        return 0
    places, middles, variances = zip(*inked, strict=True)
    slope = statistics.linear_regression(places, middles).slope
    height = 3.5 * math.sqrt(abs(statistics.fmean(variances)))
    return float(abs(slope) * (places[-1] - places[0] + 1) / max(height, 1))


def lines_of(image: Image.Image, finder: FindLines, direction: Direction) -> Layout | None:
    """The lines to read, or None if the image is best read as it is."""
    if is_tight_line(image):
        return None
    layout = finder(image, direction)
    is_crop = image.height <= PAGE_ROWS or image.width >= 4 * image.height
    if is_crop and layout.turn in (0, 180):
        layout = _without_slivers(layout, image)
    if len(layout.regions) == 1 and layout.regions[0].is_row and layout.lines[1:]:
        layout = replace(layout, regions=(Region("r1", (_as_one(layout.lines, direction),)),))
    if not is_crop and not layout.lines and _is_large_word(image):
        return None
    if not is_crop or len(layout.lines) > 1:
        return layout
    inked = _inked_columns(image)
    if not layout.lines:
        return None if len(inked) else layout
    (line,) = layout.lines
    left, _, right, _ = line.box
    leaves_ink_out = np.count_nonzero((inked < left) | (inked > right)) > 0.3 * len(inked)
    is_filled = sum(line.heights or ()) > FILLED * image.height
    return None if leaves_ink_out or (is_filled and not layout.turn) else layout


def _is_large_word(image: Image.Image) -> bool:
    """Too large for the finder. Unlike a photograph or a page, it loses little when shrunk."""
    grey = as_grey(image)
    edges = (
        np.abs(np.diff(np.asarray(grey.resize(size, Image.Resampling.BOX), np.int16)))
        for size in ((rows * image.width // image.height + 2, rows) for rows in (40, 400))
    )
    coarse, fine = (float(steps[steps > 12].sum()) / len(steps) for steps in edges)
    could_be_a_word = image.height <= 3 * PAGE_ROWS or _is_one_band(image)
    return could_be_a_word and coarse > max(0.3 * fine, FAINT)


def _as_one(row: list[TextLine], direction: Direction) -> TextLine:
    """An image of one line gives one line, however wide the gaps in it."""
    pieces = row[::-1] if direction == "rtl" else row
    baseline = tuple(point for line in pieces for point in line.baseline)
    above, below = np.max([line.heights for line in row], axis=0).tolist()
    return TextLine("l1", outline_around(baseline, above, below), baseline, (above, below))


def _inked_columns(image: Image.Image) -> NDArray[np.intp]:
    """Some of those in which something stands out from both the paper and its grain."""
    step = max(image.height // 24, 1)
    pixels = np.asarray(as_grey(image).reduce(step), np.int16)
    distance = np.abs(pixels - np.median(pixels))
    stands_out = distance > max(FAINT, min(8 * np.median(distance), 2 * FAINT))
    # A frame or a rule runs through every column or row.
    stands_out[stands_out.mean(axis=1) > 0.9] = False
    return np.flatnonzero(stands_out.any(axis=0) & ~stands_out.all(axis=0)) * step


def _without_slivers(layout: Layout, image: Image.Image) -> Layout:
    """Neighbours that the crop has cut through are not among its lines."""
    pixels = np.asarray(as_grey(image), np.int16)

    def strokes(line: TextLine, row: float) -> int:
        left, _, right, _ = map(round, line.box)
        return int(
            np.abs(np.diff(pixels[min(max(round(row), 0), len(pixels) - 1), left:right])).sum()
        )

    def is_whole(line: TextLine) -> bool:
        above, _ = line.heights or (0, 0)
        baseline = statistics.fmean(row for _, row in line.baseline)
        middle = baseline + 0.25 * above * (1 if layout.turn else -1)
        _, top, _, bottom = line.box
        edges = [edge for edge in (top, bottom) if not 0 < edge < len(pixels)]
        # A whole line meets the edge with a few ascenders at most.
        return all(strokes(line, edge) < 0.4 * strokes(line, middle) for edge in edges)

    regions = [replace(r, lines=tuple(filter(is_whole, r.lines))) for r in layout.regions]
    return replace(layout, regions=tuple(region for region in regions if region.lines))
