"""From the pieces that the finder traces to whole lines."""

import numpy as np

from crnn.pages.maps import Trace, fitted_baseline
from crnn.pages.order import page_slope

WIDEST_GAP = 1.6
"""In line heights. Pieces that are further apart are separate fields."""
END_ROOM = 0.3
"""Added at each end of a line, as a share of its height above the baseline."""


def mended(traces: list[Trace]) -> list[Trace]:
    if not traces:
        return []
    slope = page_slope(traces)
    lines = _without_strays(_joined([_sloped(trace, slope) for trace in traces], slope))
    return list(map(_with_room, lines))


def _sloped(trace: Trace, slope: float) -> Trace:
    """A line too short to show a slope has been traced level, and takes the page's."""
    x, y = trace.baseline.T
    if len(y) > 2 or y[0] != y[1]:
        return trace
    return trace._replace(baseline=np.stack([x, y + slope * (x - x.mean())], axis=1))


def _joined(traces: list[Trace], slope: float) -> list[Trace]:
    """A wide space can break a band. So does a gutter, but that runs on through the next rows."""
    traces = sorted(traces, key=lambda trace: trace.baseline[0, 0])
    starts, ends = (np.array([trace.baseline[at] for trace in traces]) for at in (0, -1))
    for points in (starts, ends):
        points[:] = np.stack([points @ (1, slope), points @ (-slope, 1)], axis=1)
    heights = np.array([trace.height for trace in traces])
    lines: list[list[Trace]] = []
    continued: dict[int, list[Trace]] = {}
    for at, trace in enumerate(traces):
        if (line := continued.get(at)) is None:
            lines.append(line := [])
        line.append(trace)
        gaps, steps = (starts[at + 1 :] - ends[at]).T
        low, high = (
            np.minimum(heights[at + 1 :], trace.height),
            np.maximum(heights[at + 1 :], trace.height),
        )
        fits = (gaps > -0.5 * low) & (gaps < WIDEST_GAP * high) & (np.abs(steps) < 0.3 * high)
        for other in (at + 1 + np.flatnonzero(fits & (high < 1.7 * low))).tolist()[:1]:
            gap = ends[at, 0], starts[other, 0]
            if other not in continued and not _is_gutter(
                gap, ends[at, 1], trace.height, starts, ends
            ):
                continued[other] = line
    return list(map(_as_one, lines))


def _is_gutter(
    gap: tuple[float, float], row: float, height: float, starts: np.ndarray, ends: np.ndarray
) -> bool:
    if gap[1] - gap[0] < 0.15 * height:
        return False
    middle = sum(gap) / 2
    crossing = (starts[:, 0] < middle) & (ends[:, 0] > middle)
    begins, stops = (
        np.abs(p[:, 0] - x) < 0.5 * height for p, x in ((starts, gap[1]), (ends, gap[0]))
    )
    rows = np.where(
        stops, ends[:, 1], np.where(crossing, (starts[:, 1] + ends[:, 1]) / 2, starts[:, 1])
    )
    distances = (rows - row) / height
    above, below = (
        -distances[crossing & (distances < -0.3)],
        distances[crossing & (distances > 0.3)],
    )
    clear = (distances > -above.min(initial=6)) & (distances < below.min(initial=6))
    return max(np.count_nonzero(edge & clear) for edge in (begins, stops)) >= 3


def _as_one(pieces: list[Trace]) -> Trace:
    if len(pieces) == 1:
        return pieces[0]
    lengths = [piece.length for piece in pieces]
    above, below = np.average([(p.above, p.below) for p in pieces], axis=0, weights=lengths)
    along = [np.linspace(*p.baseline[[0, -1], 0], int(p.length / p.above) + 2) for p in pieces]
    rows = [np.interp(x, *piece.baseline.T) for x, piece in zip(along, pieces, strict=True)]
    x = np.concatenate(along)
    baseline = fitted_baseline(
        x, np.concatenate(rows), np.ones(len(x)), (x.min(), x.max()), above + below
    )
    return Trace(baseline, float(above), float(below))


def _without_strays(traces: list[Trace]) -> list[Trace]:
    """A short piece within a longer line is an accent or a flourish, which that line shows."""
    boxes = np.array([(*t.baseline.min(axis=0), *t.baseline.max(axis=0)) for t in traces])

    def is_stray(trace: Trace) -> bool:
        column, row = trace.baseline.mean(axis=0)
        near = (boxes[:, 0] < column) & (column < boxes[:, 2]) & (boxes[:, 1] - trace.height < row)
        near &= row < boxes[:, 3] + trace.height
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
