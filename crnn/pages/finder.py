"""Finds a page's lines: turns it upright, looks at the right scale, and orders what it saw."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn.lines import Pixels, as_grey
from crnn.pages.crop import as_points, outline_around
from crnn.pages.layout import Layout, Region, TextLine
from crnn.pages.maps import (
    ABOVE,
    BAND,
    BELOW,
    CELL,
    SIDEWAYS,
    UPSIDE_DOWN,
    USUAL_HEIGHTS,
    Maps,
    Trace,
    trace_lines,
)
from crnn.pages.mending import mended
from crnn.pages.order import reading_order
from crnn.text import Direction

FIRST_PIXELS = 500_000
"""The size of the first look, at which most pages need no second."""
MOST_PIXELS = 24_000_000
LEGIBLE = (11, 44)
"""The heights of line, in pixels, between which the network is at its best."""
BEST_HEIGHT = 16
HEADLINE_SCALE = 4
STRIDE = 16
"""The network takes sides that are multiples of this."""
MARGIN = 16
STRIP_PIXELS = 2_000_000
STRIP_OVERLAP = 128

_TURNS = {90: Image.Transpose.ROTATE_270, 180: Image.Transpose.ROTATE_180}


@dataclass(frozen=True)
class Finder:
    network: Callable[[Pixels], Maps]
    """From a grey page, [rows, columns], to its maps."""

    def __call__(self, image: Image.Image, direction: Direction = "ltr") -> Layout:
        page, turn = as_grey(image), 0
        scale = _first_scale(page.size)
        maps = self._maps(page, scale)
        if np.count_nonzero(maps[SIDEWAYS] > 0) > np.count_nonzero(maps[BAND] > 0):
            page, turn = page.transpose(_TURNS[90]), 90
            maps = self._maps(page, scale)
        scale, maps = self._focused(page, scale, maps)
        if _hangs(maps, was_sideways=bool(turn)):
            page, turn = page.transpose(_TURNS[180]), turn + 180
            maps = self._maps(page, scale)
        traces = _on_page(maps, scale)
        if min(page.size) * scale > HEADLINE_SCALE * LEGIBLE[1]:
            coarse = scale / HEADLINE_SCALE
            headlines = _on_page(self._maps(page, coarse), coarse)
            traces = _with_headlines(traces, headlines, LEGIBLE[1] / scale)
        return _layout(mended(traces, np.asarray(page)), image.size, direction, turn)

    def _focused(self, page: Image.Image, scale: float, maps: Maps) -> tuple[float, Maps]:
        """Looks again until the smaller text is large enough, or the text is not too large."""
        largest = min(math.sqrt(MOST_PIXELS / (page.width * page.height)), 3)
        for _ in range(2):
            band = maps[BAND] > 0
            if not band.any():
                break
            heights = USUAL_HEIGHTS @ np.exp(maps[ABOVE : BELOW + 1, band])
            # A band's cells grow in number with its height, and each column should count once.
            small, usual = np.quantile(
                heights, (0.2, 0.5), weights=1 / heights, method="inverted_cdf"
            )
            if small >= LEGIBLE[0] and usual <= LEGIBLE[1]:
                break
            better = min(scale * BEST_HEIGHT / small, largest)
            if 0.85 < better / scale < 1.15:
                break
            scale, maps = better, self._maps(page, better)
        return scale, maps

    def _maps(self, page: Image.Image, scale: float) -> Maps:
        size = max(round(page.width * scale), 1), max(round(page.height * scale), 1)
        scaled = np.asarray(page.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.5))
        columns, rows = (STRIDE * math.ceil((side + 2 * MARGIN) / STRIDE) for side in size)
        rim = np.concatenate([scaled[0], scaled[-1], scaled[:, 0], scaled[:, -1]])
        pixels = np.full((rows, columns), np.median(rim), np.uint8)
        pixels[MARGIN : MARGIN + size[1], MARGIN : MARGIN + size[0]] = scaled
        step = max(STRIP_PIXELS // columns // STRIDE, 16) * STRIDE
        strips = []
        for top in range(0, rows, step):
            start = max(top - STRIP_OVERLAP, 0)
            maps = self.network(pixels[start : top + step + STRIP_OVERLAP])
            strips.append(maps[:, (top - start) // CELL[0] :][:, : step // CELL[0]])
        return np.concatenate(strips, axis=1)


def _first_scale(size: tuple[int, int]) -> float:
    short, long = sorted(size)
    if size[0] > 4 * size[1]:  # A few lines at most.
        return min(112 / short, 1.5, MOST_PIXELS / 112 / long)
    # A long receipt is no smaller in print for its length.
    return min(math.sqrt(FIRST_PIXELS / (short * min(long, 2 * short))), 1.5, 20_000 / long)


def _hangs(maps: Maps, was_sideways: bool) -> bool:
    """Most pages are upright, so one that is in doubt stays as it is."""
    votes = maps[UPSIDE_DOWN][maps[BAND] > 0]
    return bool(votes.size and votes.mean() > (-1 if was_sideways else 10 / math.sqrt(votes.size)))


def _on_page(maps: Maps, scale: float) -> list[Trace]:
    moved = (trace._replace(baseline=trace.baseline - MARGIN) for trace in trace_lines(maps))
    return [trace.scaled(1 / scale) for trace in moved]


def _with_headlines(traces: list[Trace], coarse: list[Trace], least: float) -> list[Trace]:
    """Very large type is seen whole only from afar. It replaces the pieces seen of it from near."""
    for headline in (trace for trace in coarse if trace.height > 1.2 * least):
        inside = [_lies_in(trace, headline) for trace in traces]
        pieces = [trace for trace, is_inside in zip(traces, inside, strict=True) if is_inside]
        small = sum(piece.length for piece in pieces if piece.height < 0.4 * headline.height)
        if small < 0.3 * headline.length:  # Otherwise it is a paragraph, blurred into one.
            traces = [t for t, is_inside in zip(traces, inside, strict=True) if not is_inside]
            traces.append(headline)
    return traces


def _lies_in(trace: Trace, other: Trace) -> bool:
    column, row = trace.baseline.mean(axis=0)
    rise = other.row_at(column) - (row - 0.25 * trace.above)
    is_beside = not other.baseline[0, 0] <= column <= other.baseline[-1, 0]
    return bool(not is_beside and -0.1 * other.above < rise < 0.75 * other.above)


def _layout(traces: list[Trace], size: tuple[int, int], direction: Direction, turn: int) -> Layout:
    regions, count = [], 0
    for number, paragraph in enumerate(reading_order(traces, direction), start=1):
        lines = []
        for index in paragraph.lines:
            trace, count = traces[index], count + 1
            baseline = as_points(_turned_back(trace.baseline, size, turn))
            heights = max(round(trace.above), 2), max(round(trace.below), 1)
            around = outline_around(baseline, *heights)
            outline = tuple((min(max(x, 0), size[0]), min(max(y, 0), size[1])) for x, y in around)
            lines.append(TextLine(f"l{count}", outline, baseline, heights))
        regions.append(Region(f"r{number}", tuple(lines), paragraph.is_row))
    return Layout(size, tuple(regions), direction, turn)


def _turned_back(
    points: NDArray[np.float64], size: tuple[int, int], turn: int
) -> NDArray[np.float64]:
    if not turn:
        return points
    (x, y), (width, height) = points.T, size
    places = {90: (y, height - x), 180: (width - x, height - y), 270: (width - y, x)}
    return np.stack(places[turn], axis=1)
