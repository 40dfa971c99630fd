"""From the pieces that the finder traces to whole lines, each within one column."""

import numpy as np
from numpy.typing import NDArray

from crnn.lines import Pixels
from crnn.pages.maps import Trace, fitted_baseline
from crnn.pages.order import page_slope

Array = NDArray[np.float64]

LEAST_INK = 24
"""Grey levels. The faintest real writing has more, and what has less shows through from behind."""
WIDEST_SPACE = 1.6
"""In line heights. Pieces that are further apart are separate fields."""
NARROWEST_GUTTER = 0.45
ROWS_TO_KEEP_APART, ROWS_TO_PART = 3, 6
"""A gap that runs through this many rows is a gutter: where the network saw one, and where not."""
LIST_ROWS = 4
RULE_CONTRAST = 20
MOST_RULES = 0.3
"""For each line height of text. Paper with more is squared, and is no table."""
END_ROOM = 0.3
"""Added at each end of a line, as a share of its height above the baseline."""
_SAMPLES_A_HEIGHT = 20
_RULE_LEVELS = np.linspace(2, -1.6, 72)[:, None]
_INK_LEVELS = np.array([[0.08], [0.22], [0.36]])
"""Where ink is looked for, in shares of the height above the baseline."""


def mended(traces: list[Trace], page: Pixels) -> list[Trace]:
    paper = float(np.median(page[:: len(page) // 50 + 1, :: page.shape[1] // 50 + 1]))
    traces = [trace for trace in traces if _is_writing(trace, page, paper)]
    if not traces:
        return []
    slope = page_slope(traces)
    joined = _joined([_sloped(trace, slope) for trace in traces], slope)
    lines = _in_cells(_parted(joined, page, slope), page, slope)
    return list(map(_with_room, _with_entries(_without_strays(lines, slope), page, slope)))


def _is_writing(trace: Trace, page: Pixels, paper: float) -> bool:
    """Not show-through; and where the network has its doubts, on paper and not in a picture."""
    (x, y), tones = _band(trace, page)
    if np.ptp(tones) < LEAST_INK:
        return False
    around = np.array([[trace.above], [-trace.below]])
    return trace.is_sure or bool(
        np.median(abs(_tones(page, x, y - around) - paper)) < 2 * LEAST_INK
    )


def _sloped(trace: Trace, slope: float) -> Trace:
    """A line too short to show a slope has been traced level, and takes the page's."""
    x, y = trace.baseline.T
    if len(y) > 2 or y[0] != y[1]:
        return trace
    return trace._replace(baseline=np.stack([x, y + slope * (x - x.mean())], axis=1))


class _Ends:
    """Where pieces start and end, on the page turned level."""

    def __init__(self, points: Array, slope: float) -> None:
        """`points` is [pieces, 2, 2]."""
        level = np.array([[1, -slope], [slope, 1]])
        self.starts, self.ends = points[:, 0] @ level, points[:, 1] @ level
        self.rows = (self.starts[:, 1] + self.ends[:, 1]) / 2
        self._by_row = self.rows.argsort()
        self._sorted_rows = self.rows[self._by_row]

    @staticmethod
    def of(traces: list[Trace], slope: float) -> "_Ends":
        return _Ends(np.array([(trace.baseline[0], trace.baseline[-1]) for trace in traces]), slope)

    def near(self, at: int, reach: float) -> NDArray[np.intp]:
        """The pieces whose rows are so near to that of one."""
        first, last = self._sorted_rows.searchsorted((self.rows[at] - reach, self.rows[at] + reach))
        near: NDArray[np.intp] = self._by_row[first:last]
        return near

    def is_gutter(self, before: int, after: int, height: float, least_rows: int) -> bool:
        """Whether text is flush with the gap between two pieces in so many rows, uncrossed."""
        near = self.near(before, 12 * height)
        starts, ends, rows = self.starts[near, 0], self.ends[near, 0], self.rows[near]
        left, right, row = self.ends[before, 0], self.starts[after, 0], self.rows[before]
        reach = min(0.4 * height, (right - left) / 2)
        for edge, side, probe in ((left, ends, left + reach), (right, starts, right - reach)):
            flush = rows[np.abs(side - edge) < 0.4 * height]
            if len(flush) >= least_rows:
                walls = rows[(starts < probe) & (ends > probe)]
                top = walls[walls < row - 0.3 * height].max(initial=-np.inf)
                bottom = walls[walls > row + 0.3 * height].min(initial=np.inf)
                if np.count_nonzero((top < flush) & (flush < bottom)) >= least_rows:
                    return True
        return False


def _joined(traces: list[Trace], slope: float) -> list[Trace]:
    """A wide space can break a band."""
    traces = sorted(traces, key=lambda trace: trace.baseline[0, 0])
    ends = _Ends.of(traces, slope)
    starts, stops = ends.starts.tolist(), ends.ends.tolist()

    def continues(one: int, other: int) -> bool:
        low, high = sorted((traces[one].height, traces[other].height))
        gap, step = starts[other][0] - stops[one][0], starts[other][1] - stops[one][1]
        return (
            -0.5 * low < gap < WIDEST_SPACE * high and abs(step) < 0.3 * high and high < 1.7 * low
        )

    lines: list[list[Trace]] = []
    continued: dict[int, list[Trace]] = {}
    for at, trace in enumerate(traces):
        if (line := continued.get(at)) is None:
            lines.append(line := [])
        line.append(trace)
        near = ends.near(at, 1.5 * trace.height).tolist()
        other = min((each for each in near if each > at and continues(at, each)), default=None)
        if other is not None and other not in continued:
            touches = starts[other][0] - stops[at][0] < 0.15 * trace.height
            if touches or not ends.is_gutter(at, other, trace.height, ROWS_TO_KEEP_APART):
                continued[other] = line
    return list(map(_as_one, lines))


def _as_one(pieces: list[Trace]) -> Trace:
    if len(pieces) == 1:
        return pieces[0]
    lengths = [piece.length for piece in pieces]
    above, below = np.average([(p.above, p.below) for p in pieces], axis=0, weights=lengths)
    x, y = np.hstack([piece.points(int(piece.length / piece.above) + 2) for piece in pieces])
    baseline = fitted_baseline(x, y, np.ones(len(x)), (x.min(), x.max()), above + below)
    return Trace(baseline, float(above), float(below))


def _parted(traces: list[Trace], page: Pixels, slope: float) -> list[Trace]:
    """A narrow gutter can pass for a space, and one line across it would spoil the whole order."""
    stretches = [_inked_stretches(trace, page) for trace in traces]
    ends = _Ends(np.concatenate(stretches), slope)
    lines, first = [], 0
    for trace, own in zip(traces, stretches, strict=True):
        left, right = trace.baseline[0, 0], trace.baseline[-1, 0]
        inner = own[..., 0].ravel().tolist()[1:-1]
        for at, (stop, start) in enumerate(zip(inner[::2], inner[1::2], strict=True), start=first):
            is_inside = min(stop - left, right - start) > 3 * trace.height
            if is_inside and ends.is_gutter(at, at + 1, trace.height, ROWS_TO_PART):
                lines.append(trace.part(left, stop))
                left = start
        lines.append(trace.part(left, right))
        first += len(own)
    return lines


def _inked_stretches(trace: Trace, page: Pixels) -> Array:
    """The ends, [stretches, 2, 2], of what lies between gaps that are as wide as a gutter."""
    points, tones = _band(trace, page)
    # Along the line, ink comes and goes, while paper of any colour is even.
    changes = np.abs(tones[:, 1:] - tones[:, :-1]).max(axis=0)
    (inked,) = (changes >= (changes.max() + 3) // 4).nonzero()
    (gaps,) = (inked[1:] - inked[:-1] > NARROWEST_GUTTER * _SAMPLES_A_HEIGHT).nonzero()
    inner = (at for gap in gaps.tolist() for at in (inked[gap] + 1, inked[gap + 1]))
    return points.T[[inked[0], *inner, inked[-1] + 1]].reshape(-1, 2, 2)


def _band(trace: Trace, page: Pixels) -> tuple[Array, NDArray[np.int16]]:
    """Points along the baseline, and the page's tones at a few levels above them."""
    x, y = points = trace.points(int(trace.length / trace.height * _SAMPLES_A_HEIGHT) + 2)
    return points, _tones(page, x, y - trace.above * _INK_LEVELS)


def _tones(page: Pixels, x: Array, y: Array) -> NDArray[np.int16]:
    places = y.astype(np.intp) * page.shape[1] + x.astype(np.intp)
    tones: NDArray[np.int16] = page.take(places, mode="clip").astype(np.int16)
    return tones


def _in_cells(traces: list[Trace], page: Pixels, slope: float) -> list[Trace]:
    """The cells of a ruled table can be as close as words."""
    rules = [_rules_across(trace, page, slope) for trace in traces]
    if sum(map(len, rules)) > MOST_RULES * sum(trace.length / trace.height for trace in traces):
        return traces
    cells = []
    for trace, columns in zip(traces, rules, strict=True):
        left, right = trace.baseline[[0, -1], 0]
        room = END_ROOM * trace.above
        for column in columns:
            if min(column - left, right - column) > 0.6 * trace.height:
                cells.append(trace.part(left, column - room))
                left = column + room
        cells.append(trace.part(left, right))
    return cells


def _rules_across(trace: Trace, page: Pixels, slope: float) -> list[float]:
    """The columns where a thin stroke runs on past the lines around, and no writing crosses it."""
    step = max(trace.height / 32, 1)
    x, y = trace.points(int(trace.length / step) + 9)

    def ruled(part: slice, levels: Array) -> NDArray[np.bool_]:
        rise = trace.height * levels
        tones = _tones(page, x[part] + slope * rise, y[part] - rise)
        is_ridge = np.minimum(tones[:, :-6], tones[:, 6:]) - tones[:, 3:-3] > RULE_CONTRAST
        is_near_one = is_ridge[:, :-2] | is_ridge[:, 1:-1] | is_ridge[:, 2:]
        mostly: NDArray[np.bool_] = is_near_one.sum(axis=0) > 0.8 * len(rise)
        return mostly

    is_rule, columns = ruled(slice(None), _RULE_LEVELS[::6]), []
    for at in (np.flatnonzero(is_rule[1:] > is_rule[:-1]) + 5).tolist():
        beside = x[at] + step + trace.height * np.linspace(0.1, 0.3, 6) * np.array([[[-1]], [[1]]])
        sides = _tones(page, beside, y[at] - trace.above * _INK_LEVELS).reshape(2, -1)
        # At a few levels, the stems of crowded typescript can pass for a rule.
        is_clear = np.ptp(sides, axis=1).min() < 2 * RULE_CONTRAST
        if is_clear and ruled(slice(at - 4, at + 7), _RULE_LEVELS).any():
            columns.append(float(x[at] + step))
    return columns


def _without_strays(traces: list[Trace], slope: float) -> list[Trace]:
    """A short piece within a longer line is an accent or a flourish, which that line shows."""
    ends = _Ends.of(traces, slope)

    def is_stray(at: int, trace: Trace) -> bool:
        column, row = trace.baseline.mean(axis=0)
        return any(
            host.baseline[0, 0] < column < host.baseline[-1, 0]
            and host.length > 2 * trace.length
            and abs(host.row_at(column) - row) < 0.45 * host.height
            for host in map(traces.__getitem__, ends.near(at, 2 * trace.height))
        )

    return [t for at, t in enumerate(traces) if t.length > 3 * t.height or not is_stray(at, t)]


def _with_entries(traces: list[Trace], page: Pixels, slope: float) -> list[Trace]:
    """In a price list or a table of contents, an entry and its figure are one line."""
    ends = _Ends.of(traces, slope)
    pairs = {}
    for at, figure in enumerate(traces):
        if figure.length < 5 * figure.height:
            row = [other for other in ends.near(at, 0.4 * figure.height).tolist() if other != at]
            is_last = len(row) == 1 and ends.ends[row[0], 0] < ends.starts[at, 0]
            if is_last and traces[row[0]].length > figure.length:
                pairs[at] = row[0]
    lines = dict(enumerate(traces))
    for at, entry in pairs.items():
        near = ends.near(at, 30 * traces[at].height)
        is_flush = np.abs(ends.ends[near, 0] - ends.ends[at, 0]) < 0.5 * traces[at].height
        # The short lines of a right-to-left column are flush too, but so are its long ones.
        column = near[is_flush & (ends.starts[near, 0] > ends.ends[entry, 0])].tolist()
        if sum(other in pairs for other in column) >= max(LIST_ROWS, 0.7 * len(column)):
            whole = _as_one([traces[entry], traces[at]])
            if not _rules_across(whole, page, slope):
                lines[entry] = whole
                del lines[at]
    return list(lines.values())


def _with_room(trace: Trace) -> Trace:
    x, y = trace.baseline.T.tolist()
    for end, inner, sign in ((0, 1, -1), (-1, -2, 1)):
        room = sign * END_ROOM * trace.above
        y[end] += room * (y[end] - y[inner]) / (x[end] - x[inner])
        x[end] += room
    if max(y) - min(y) < 0.1 * trace.height:  # Cut without resampling, which is faster and sharper.
        x, y = [x[0] // 1, x[-1] // 1 + 1], [round(sum(y) / len(y))] * 2
    return trace._replace(baseline=np.array([x, y], np.float64).T)
