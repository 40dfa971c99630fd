"""From the pieces that the finder traces to whole lines, each within one column."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from crnn.lines import Pixels
from crnn.pages.maps import Trace, fitted_baseline
from crnn.pages.order import page_slope

WIDEST_SPACE = 1.6
"""In line heights. Pieces that are further apart are separate fields."""
NARROWEST_GUTTER = 0.45
ROWS_TO_KEEP_APART, ROWS_TO_PART = 3, 6
"""A gap that runs through this many rows is a gutter: where the network saw one, and where not."""
END_ROOM = 0.3
"""Added at each end of a line, as a share of its height above the baseline."""


def mended(traces: list[Trace], page: Pixels) -> list[Trace]:
    if not traces:
        return []
    slope = page_slope(traces)
    joined = _joined([_sloped(trace, slope) for trace in traces], slope)
    return [_with_room(line) for line in _without_strays(_parted(joined, page, slope))]


def _sloped(trace: Trace, slope: float) -> Trace:
    """A line too short to show a slope has been traced level, and takes the page's."""
    x, y = trace.baseline.T
    if len(y) > 2 or y[0] != y[1]:
        return trace
    return trace._replace(baseline=np.stack([x, y + slope * (x - x.mean())], axis=1))


class _Ends:
    """Where pieces start and end, on the page turned level."""

    def __init__(self, pieces: Sequence[Trace], slope: float) -> None:
        level = np.array([[1, -slope], [slope, 1]])
        self.starts = np.array([piece.baseline[0] for piece in pieces]) @ level
        self.ends = np.array([piece.baseline[-1] for piece in pieces]) @ level
        self.rows = (self.starts[:, 1] + self.ends[:, 1]) / 2

    def gutter_rows(self, before: int, after: int, height: float) -> int:
        """The rows in which text is flush with the gap between two pieces, until one crosses it."""
        (left, row), right = self.ends[before], self.starts[after, 0]
        reach, counts = 0.4 * height, [0]
        for edge, side, inside in ((left, self.ends, 1), (right, self.starts, -1)):
            rows = side[np.abs(side[:, 0] - edge) < reach, 1]
            if len(rows) >= ROWS_TO_KEEP_APART:
                probe = edge + inside * min(reach, (right - left) / 2)
                walls = self.rows[(self.starts[:, 0] < probe) & (self.ends[:, 0] > probe)]
                top = walls[walls < row - 0.3 * height].max(initial=row - 12 * height)
                bottom = walls[walls > row + 0.3 * height].min(initial=row + 12 * height)
                counts.append(np.count_nonzero((top < rows) & (rows < bottom)))
        return max(counts)


def _joined(traces: list[Trace], slope: float) -> list[Trace]:
    """A wide space can break a band."""
    traces = sorted(traces, key=lambda trace: trace.baseline[0, 0])
    ends, heights = _Ends(traces, slope), np.array([trace.height for trace in traces])
    lines: list[list[Trace]] = []
    continued: dict[int, list[Trace]] = {}
    for at, trace in enumerate(traces):
        if (line := continued.get(at)) is None:
            lines.append(line := [])
        line.append(trace)
        gaps, steps = (ends.starts - ends.ends[at]).T
        low, high = np.minimum(heights, trace.height), np.maximum(heights, trace.height)
        fits = (gaps > -0.5 * low) & (gaps < WIDEST_SPACE * high) & (np.abs(steps) < 0.3 * high)
        following = at + 1 + np.flatnonzero((fits & (high < 1.7 * low))[at + 1 :])
        if len(following) and (other := int(following[0])) not in continued:
            touches = gaps[other] < 0.15 * trace.height
            if touches or ends.gutter_rows(at, other, trace.height) < ROWS_TO_KEEP_APART:
                continued[other] = line
    return list(map(_as_one, lines))


def _as_one(pieces: list[Trace]) -> Trace:
    if len(pieces) == 1:
        return pieces[0]
    lengths = [piece.length for piece in pieces]
    above, below = np.average([(p.above, p.below) for p in pieces], axis=0, weights=lengths)
    x, y = np.vstack([piece.points(int(piece.length / piece.above) + 2) for piece in pieces]).T
    baseline = fitted_baseline(x, y, np.ones(len(x)), (x.min(), x.max()), above + below)
    return Trace(baseline, float(above), float(below))


def _parted(traces: list[Trace], page: Pixels, slope: float) -> list[Trace]:
    """A narrow gutter can pass for a space, and one line across it would spoil the whole order."""
    words = [list(_between_gaps(trace, page)) for trace in traces]
    ends = _Ends([piece for pieces in words for piece in pieces], slope)
    lines, first = [], 0
    for trace, pieces in zip(traces, words, strict=True):
        left, right = trace.baseline[[0, -1], 0]
        for at, (before, after) in enumerate(pairwise(pieces), start=first):
            stop, start = before.baseline[-1, 0], after.baseline[0, 0]
            is_inside = min(stop - left, right - start) > 3 * trace.height
            if is_inside and ends.gutter_rows(at, at + 1, trace.height) >= ROWS_TO_PART:
                lines.append(trace.part(left, stop))
                left = start
        lines.append(trace.part(left, right))
        first += len(pieces)
    return lines


def _between_gaps(trace: Trace, page: Pixels) -> Iterator[Trace]:
    """The stretches of a line between those that have no ink and are as wide as a gutter."""
    step = trace.height / 20
    x, y = trace.points(int(trace.length / step) + 2).T
    rows = (y - trace.above * np.array([[0.08], [0.22], [0.36]])).astype(np.intp)
    tones = page[rows.clip(0, page.shape[0] - 1), x.astype(np.intp).clip(0, page.shape[1] - 1)]
    # Along the line, ink comes and goes, while paper of any colour is even.
    changes = np.abs(np.diff(tones.astype(np.int16))).max(axis=0)
    inked: NDArray[np.intp] = np.flatnonzero(changes > 0.25 * changes.max())
    (gaps,) = np.nonzero(np.diff(inked) * step > NARROWEST_GUTTER * trace.height)
    edges = [x[0], *x[np.stack([inked[gaps] + 1, inked[gaps + 1]], axis=1).ravel()], x[-1]]
    return (trace.part(*ends) for ends in zip(edges[::2], edges[1::2], strict=True))


def _without_strays(traces: list[Trace]) -> list[Trace]:
    """A short piece within a longer line is an accent or a flourish, which that line shows."""
    boxes = np.array([(*t.baseline.min(axis=0), *t.baseline.max(axis=0)) for t in traces])

    def is_stray(trace: Trace) -> bool:
        column, row = trace.baseline.mean(axis=0)
        near = (boxes[:, 0] < column) & (column < boxes[:, 2])
        near &= (boxes[:, 1] - trace.height < row) & (row < boxes[:, 3] + trace.height)
        hosts = (traces[at] for at in np.flatnonzero(near))
        return any(
            host.length > 2 * trace.length and abs(host.row_at(column) - row) < 0.45 * host.height
            for host in hosts
        )

    return [t for t in traces if t.length > 3 * t.height or not is_stray(t)]


def _with_room(trace: Trace) -> Trace:
    x, y = trace.baseline.T.copy()
    for end, inner, sign in ((0, 1, -1), (-1, -2, 1)):
        room = sign * END_ROOM * trace.above
        y[end] += room * (y[end] - y[inner]) / (x[end] - x[inner])
        x[end] += room
    if np.ptp(y) < 0.08 * trace.height:  # Cut without resampling, which is faster and sharper.
        x, y = np.array([np.floor(x[0]), np.ceil(x[-1])]), np.full(2, y.mean().round())
    return trace._replace(baseline=np.stack([x, y], axis=1))
