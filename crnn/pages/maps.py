"""What the finder's network marks on a page: drawn from lines, and traced into lines."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[np.float32]
"""[channel, row, column], with one cell for each `CELL` of the page."""

CELL = (2, 4)
"""Rows and columns of pixels."""
BAND, ABOVE, BELOW, UPSIDE_DOWN, SIDEWAYS = range(5)
"""The log-odds of a line's band; there, the logs of its heights, and the log-odds that it hangs
upside down; and the log-odds of a band that runs up or down the page."""
CHANNELS = 5
BAND_SPAN = (0.08, 0.42)
"""Where the band lies, in shares of the height above the baseline: inside the small letters."""
USUAL_HEIGHTS = np.array([12.0, 4.0])
"""The heights whose logs are given as 0."""

FAINT, LIKELY, SURE = 0.25, 0.65, 0.8
"""A band must be `LIKELY` somewhere, and then reaches as far as its probability is `FAINT`."""


class Trace(NamedTuple):
    """A line as plain geometry. Its baseline runs from left to right."""

    baseline: NDArray[np.float64]
    """[points, 2]."""
    above: float
    below: float
    is_sure: bool = True

    @property
    def height(self) -> float:
        return self.above + self.below

    @property
    def length(self) -> float:
        return float(self.baseline[-1, 0] - self.baseline[0, 0])

    @property
    def slope(self) -> float:
        return float(self.baseline[-1, 1] - self.baseline[0, 1]) / self.length

    def row_at(self, column: float) -> float:
        return float(np.interp(column, *self.baseline.T))

    def points(self, count: int) -> NDArray[np.float64]:
        """Columns and rows, [2, count], evenly spaced along the baseline."""
        x = self.baseline[0, 0] + np.arange(count) * (self.length / (count - 1))
        return np.array([x, np.interp(x, *self.baseline.T)])

    def part(self, left: float, right: float) -> "Trace":
        if right - left > self.length - 0.01:
            return self
        x = np.array([left, *(x for x in self.baseline[:, 0] if left < x < right), right])
        return self._replace(baseline=np.stack([x, np.interp(x, *self.baseline.T)], axis=1))

    def scaled(self, factor: float) -> "Trace":
        return Trace(self.baseline * factor, self.above * factor, self.below * factor, self.is_sure)


def draw_bands(traces: Sequence[Trace], shape: tuple[int, int], trust: float) -> tuple[Maps, Maps]:
    """At 2 x 2 pixels: the band's cover and the logs of the heights; and a weight for the band.

    The weight is higher where a wrong cell would join two columns or lose a short line. Far from
    every line it is `trust`, since people leave letterheads and stamps unmarked.
    """
    rows, columns = shape[0] // 2, shape[1] // 2
    maps, weight = (
        np.zeros((3, rows, columns), np.float32),
        np.full((rows, columns), trust, np.float32),
    )
    for trace in traces:
        x, y = trace.baseline.T / 2
        reach = trace.above / 2
        first, last = max(int(x[0] - reach), 0), min(math.ceil(x[-1] + reach), columns)
        top, bottom = max(int(y.min() - reach), 0), min(int(y.max()) + 1, rows)
        if first >= last or top >= bottom:
            continue
        across, down = np.arange(first, last), np.arange(top, bottom)[:, None]
        low, high = (np.interp(across + 0.5, x, y) - share * reach for share in BAND_SPAN)
        cover = (np.minimum(down + 1, low) - np.maximum(down, high)).clip(0, 1)
        within = (np.minimum(across + 1, x[-1]) - np.maximum(across, x[0])).clip(0, 1)
        near_an_end = np.minimum(np.abs(across - x[0]), np.abs(across - x[-1])) < 1.5 * reach
        around = weight[max(top - int(reach), 0) : bottom + int(reach), first:last]
        np.maximum(around, 1, out=around)
        weight[top:bottom, first:last][(cover > 0) & near_an_end] = 3
        cover *= within
        part = maps[:, top:bottom, first:last]
        np.maximum(part[BAND], cover, out=part[BAND])
        logs = np.log(np.array([trace.above, trace.below]) / USUAL_HEIGHTS)
        part[ABOVE][cover > 0], part[BELOW][cover > 0] = logs
    return maps, weight


def trace_lines(maps: Maps) -> list[Trace]:
    """Each connected piece of band is a line."""
    import cc3d

    is_band = maps[BAND] > math.log(FAINT / (1 - FAINT))
    labels = cc3d.connected_components(is_band, connectivity=4)
    cells = np.flatnonzero(is_band)
    cells = cells[labels.ravel()[cells].argsort(kind="stable")]
    rows, columns = np.divmod(cells, labels.shape[1])
    values = maps.reshape(CHANNELS, -1)[: BELOW + 1, cells]
    values[BAND] = (1 + np.tanh(values[BAND] / 2)) / 2
    starts_run = ~is_band.ravel()[cells - labels.shape[1]]
    table = np.vstack([values, starts_run, rows, columns])
    pieces = np.split(table, np.flatnonzero(np.diff(labels.ravel()[cells])) + 1, axis=1)
    likely = [piece for piece in pieces if piece.size and piece[BAND].max() >= LIKELY]
    lines = (_untangled(piece) if _is_stacked(piece) else [piece] for piece in likely)
    return [_traced(line) for own in lines for line in own]


def _is_stacked(piece: NDArray[np.float64]) -> bool:
    """A quick test: a simple band has one run of cells in each column."""
    return bool(piece[-3].sum() > piece[-1].max() - piece[-1].min() + 4)


def _untangled(piece: NDArray[np.float64], level: float = FAINT) -> list[NDArray[np.float64]]:
    """Bands of crowded lines can touch. They come apart where only surer cells are kept."""
    import cc3d

    rows, columns = (piece[-2:] - piece[-2:].min(axis=1, keepdims=True)).astype(np.intp)
    grid = np.zeros((rows.max() + 2, columns.max() + 1), bool)
    grid[rows + 1, columns] = True
    stacked = np.count_nonzero((grid[1:] > grid[:-1]).sum(axis=0) > 1)
    above = USUAL_HEIGHTS[0] * math.exp(piece[ABOVE].mean())
    if stacked * CELL[1] < 2 * above or level > 0.85:
        return [piece]
    level += 0.15
    grid[rows + 1, columns] = piece[BAND] > level
    labels = cc3d.connected_components(grid, connectivity=4)[rows + 1, columns]
    parts = [piece[:, labels == label] for label in range(1, labels.max() + 1)]
    long = [part for part in parts if np.ptp(part[-1]) * CELL[1] > above]
    return [line for part in long for line in _untangled(part, level)] or [piece]


def _traced(piece: NDArray[np.float64]) -> Trace:
    chance, *_, rows, columns = piece
    above, below = np.exp(piece[ABOVE : BELOW + 1] @ chance / chance.sum()) * USUAL_HEIGHTS
    ends = columns.min() * CELL[1], (columns.max() + 1) * CELL[1]
    y = (rows + 0.5) * CELL[0] + above * sum(BAND_SPAN) / 2
    baseline = fitted_baseline((columns + 0.5) * CELL[1], y, chance, ends, above + below)
    return Trace(baseline, float(above), float(below), bool(chance.max() >= SURE))


def fitted_baseline(
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    weights: NDArray[np.float64],
    ends: tuple[float, float],
    height: float,
) -> NDArray[np.float64]:
    """A polynomial through the points, with more freedom the longer the line is."""
    left, length = ends[0], ends[1] - ends[0]
    lengths = length / height
    degree = 0 if lengths < 2.5 else 1 if lengths < 8 else min(int(lengths / 8) + 1, 4)
    powers = np.ones((degree + 1, len(x)))
    for power in range(degree):
        np.multiply(powers[power], (x - left) * (2 / length) - 1, out=powers[power + 1])
    weighted = powers * weights
    shares, at_stations, ridge = _stations(degree)
    curve = np.linalg.solve(weighted @ powers.T + ridge, weighted @ y)
    return np.array([left + shares * length, at_stations @ curve]).T


@cache
def _stations(degree: int) -> tuple[NDArray[np.float64], ...]:
    """Where along a curve its points are given, its powers there, and what keeps a fit sound."""
    shares = np.linspace(0, 1, 2 if degree < 2 else 2 * degree + 1)
    return shares, np.vander(2 * shares - 1, degree + 1, increasing=True), 1e-6 * np.eye(degree + 1)
