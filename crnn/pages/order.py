"""Reading order: columns one after another, tables row by row, and lines in paragraphs."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crnn.pages.maps import Trace
from crnn.text import Direction

PROSE_WIDTH = 6.5
"""Lines of a column of prose are at least this many times as long as they are high."""
PROSE_LINES = 3


class Paragraph(NamedTuple):
    lines: list[int]
    """Indices of the traces."""
    is_row: bool


class _Line(NamedTuple):
    """On the page turned level, and mirrored if it reads from right to left."""

    index_: int
    start: float
    end: float
    start_row: float
    end_row: float
    height: float

    @property
    def row(self) -> float:
        return (self.start_row + self.end_row) / 2

    @property
    def width(self) -> float:
        return self.end - self.start


Block = list[_Line]


def reading_order(traces: Sequence[Trace], direction: Direction) -> list[Paragraph]:
    """Every line is in exactly one paragraph."""
    if not traces:
        return []
    angle = math.atan(page_slope(traces))
    level = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    lines = []
    for index, trace in enumerate(traces):
        (start, start_row), *_, (end, end_row) = (trace.baseline @ level).tolist()
        if direction == "rtl":
            start, start_row, end, end_row = -end, end_row, -start, start_row
        lines.append(_Line(index, start, end, start_row, end_row, trace.height))
    return [paragraph for block in _blocks(lines) for paragraph in _paragraphs(_rows(block))]


def page_slope(traces: Sequence[Trace]) -> float:
    lengths = [trace.length for trace in traces]
    slopes = [trace.slope for trace in traces]
    return float(np.quantile(slopes, 0.5, weights=np.square(lengths), method="inverted_cdf"))


def _blocks(lines: Block) -> Iterator[Block]:
    """Cuts into columns where it can, and otherwise across, between what spans the columns."""
    pending = [lines]
    while pending:
        block = pending.pop()
        parts = _columns(block)
        parts = parts if len(parts) > 1 else _sections(block)
        if len(parts) > 1:
            pending += reversed(parts)
        else:
            yield block


def _split(spans: list[tuple[float, float, _Line]]) -> list[Block]:
    """Groups whose spans, on one axis, do not overlap those of another group."""
    groups: list[Block] = []
    reach = -math.inf
    for start, end, line in sorted(spans):
        if start > reach:
            groups.append([])
        groups[-1].append(line)
        reach = max(reach, end)
    return groups


def _side_by_side(lines: Block) -> list[Block]:
    slack = (min(0.3 * line.height, line.width / 3) for line in lines)
    return _split([(a.start + s, a.end - s, a) for a, s in zip(lines, slack, strict=True)])


def _columns(lines: Block) -> list[Block]:
    """Only prose makes a column. Numbers, prices and cells belong to the rows beside them."""
    parts = _side_by_side(lines)
    prose = [at for at, part in enumerate(parts) if _is_prose(part)]
    if not prose or _has_running_head(lines):
        return [lines]
    columns = {at: list(parts[at]) for at in prose}
    others = [at for at in range(len(parts)) if at not in columns]
    if len(prose) > 1 and sum(len(parts[at]) for at in others) > 0.3 * len(lines):
        return [lines]  # A table, some of whose cells are long.
    for at in others:
        nearest = min(prose, key=lambda other: _distance(parts[at], parts[other]))
        if _is_note(parts[at], parts[nearest]):
            columns[at] = parts[at]
        else:
            columns[nearest] += parts[at]
    return [columns[at] for at in sorted(columns)]


def _is_prose(lines: Block) -> bool:
    """Many long lines, close below each other; or, with columns of its own, as good as that."""
    long = [line for line in lines if line.width >= PROSE_WIDTH * line.height]
    if len(long) < max(PROSE_LINES, 0.45 * len(lines)):
        return False
    rows = sorted(line.row for line in long)
    pitch = statistics.median_low(b - a for a, b in pairwise(rows))
    return pitch < 2.2 * statistics.median(line.height for line in long)


def _distance(one: Block, other: Block) -> float:
    starts, ends = zip(
        *((min(a.start for a in b), max(a.end for a in b)) for b in (one, other)), strict=True
    )
    return float(max(starts) - min(ends))


def _is_note(lines: Block, text: Block) -> bool:
    """A note in the margin keeps rows of its own."""
    rows = np.array([line.row for line in text])
    level = sum(bool(np.abs(rows - line.row).min() < 0.25 * line.height) for line in lines)
    return len(lines) > 1 and level < 0.6 * len(lines)


def _strips(lines: Block) -> list[Block]:
    return _split([(line.row - 0.5 * line.height, line.row, line) for line in lines])


def _has_running_head(lines: Block) -> bool:
    strips = _strips(lines)
    return len(strips) > 1 and _stands_apart(strips[0], strips[1])


def _stands_apart(head: Block, below: Block) -> bool:
    """One row, of a title and a page number, with a blank line under it."""
    height = max(line.height for line in head)
    is_one_row = max(line.row for line in head) - min(line.row for line in head) < height
    gap = min(line.row for line in below) - max(line.row for line in head)
    return bool(is_one_row and gap > 2 * height)


def _sections(lines: Block) -> list[Block]:
    """Strips across the block, joined for as long as a gutter runs on through them."""
    strips = _strips(lines)
    if _has_running_head(lines):
        return [strips[0], [line for strip in strips[1:] for line in strip]]
    sections: list[tuple[Block, bool]] = []
    start = 0
    while start < len(strips):
        end, run = start + 1, list(strips[start])
        # Only the gutters matter, so what has been passed is kept as one line for each column.
        seen = _outlines(run)
        while len(seen) > 1 and end < len(strips):
            seen = _outlines(seen + strips[end])
            if len(seen) > 1:
                run, end = run + strips[end], end + 1
        has_columns = len(run) < len(lines) and len(_columns(run)) > 1
        if sections and has_columns:
            run = _taken_heads(sections[-1][0], run) * (not sections[-1][1]) + run
        if sections and not has_columns and not sections[-1][1]:
            sections[-1][0].extend(run)
        else:
            sections.append((run, has_columns))
        start = end
    return [section for section, _ in sections if section]


def _taken_heads(above: Block, columns: Block) -> Block:
    """Removes the last lines of `above` that are the top of a column which starts higher."""
    count, taken = len(_side_by_side(columns)), list[_Line]()
    top = min(line.row for line in columns)
    while above and top - above[-1].row < 1.8 * above[-1].height:
        if len(_side_by_side([*columns, above[-1]])) != count:
            break
        taken.append(above.pop())
        top = taken[-1].row
    return taken


def _outlines(lines: Block) -> Block:
    parts = _side_by_side(lines)
    return [part[0]._replace(end=max(line.end for line in part)) for part in parts]


def _rows(lines: Block) -> list[Block]:
    """Lines share a row where the end of one points at the start of the next."""
    rows: list[Block] = []
    for line in sorted(lines, key=lambda line: line.row):
        fitting = (row for row in reversed(rows[-3:]) if _belongs(line, row))
        if (row := next(fitting, None)) is None:
            rows.append([line])
        else:
            row.append(line)
    return [sorted(row, key=lambda line: line.start) for row in rows]


def _belongs(line: _Line, row: Block) -> bool:
    def gap(other: _Line) -> float:
        return max(line.start, other.start) - min(line.end, other.end)

    nearest = min(row, key=gap)
    first, second = sorted((line, nearest), key=lambda each: each.start)
    height = min(line.height, nearest.height)
    return gap(nearest) > -0.5 * height and abs(first.end_row - second.start_row) < 0.45 * height


def _paragraphs(rows: list[Block]) -> Iterator[Paragraph]:
    steps = [below[0].row - above[0].row for above, below in pairwise(rows)]
    pitch = statistics.median_low(steps) if steps else 0
    lines: Block = []
    for at, row in enumerate(rows):
        following = rows[at + 1][0] if at + 1 < len(rows) else None
        if lines and (len(row) > 1 or _starts_paragraph(lines, row[0], following, pitch)):
            yield Paragraph([line.index_ for line in lines], is_row=False)
            lines = []
        if len(row) > 1:
            yield Paragraph([line.index_ for line in row], is_row=True)
        else:
            lines += row
    if lines:
        yield Paragraph([line.index_ for line in lines], is_row=False)


def _starts_paragraph(before: Block, line: _Line, following: _Line | None, pitch: float) -> bool:
    last = before[-1]
    if line.row - last.row > 1.45 * pitch or not 0.7 < line.height / last.height < 1.43:
        return True
    indent = 0.5 * line.height
    is_indented = line.start - last.start > indent and line.end > last.end - indent
    return is_indented and (following is None or line.start - following.start > indent)
