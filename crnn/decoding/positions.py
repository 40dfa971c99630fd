"""From the frames in which symbols were written to spans in source pixels."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.results import Calibration, Positions, Span
from crnn.text import Direction, logical_order

MARK = np.dtype([("first", np.int32), ("last", np.int32), ("log_prob", np.float32)])
"""The frames that wrote one symbol, and its highest log-probability in them."""

REACH = 0.9
"""How far ink may lie from a symbol's centre, in typical distances between symbols."""


class Placement(NamedTuple):
    """What all the readings of one line share."""

    frames: int
    source_width: float
    source_margin: float
    source_start: float
    direction: Direction
    calibration: Calibration


def locate(display: str, packed_marks: bytes, place: Placement) -> Positions:
    """Spans in logical order, from a text and its marks in the order of the frames."""
    if not display:
        return Positions()
    frames, source_width, source_margin, source_start, direction, calibration = place
    marks = np.frombuffer(packed_marks, MARK)
    step = (source_width + 2 * source_margin) / frames
    extents = _extents(marks, frames) * step - source_margin
    # A symbol written in a margin keeps one frame's width at the image's edge.
    least = min(step, source_width)
    lowest = np.array([[0], [least]])
    starts, ends = (extents.clip(lowest, lowest + (source_width - least)) + source_start).tolist()
    log_probs = marks["log_prob"].tolist()
    order = logical_order(display, direction)
    symbols = tuple(
        Span(display[i], starts[i], ends[i], calibration.symbol.confidence(log_probs[i]))
        for i in order
    )
    runs = groupby(order, key=lambda i: display[i].isspace())
    words = tuple(
        Span(
            "".join(display[i] for i in word),
            starts[min(word)],
            ends[max(word)],
            calibration.word.confidence(sum(log_probs[i] for i in word)),
        )
        for word in (list(run) for is_space, run in runs if not is_space)
    )
    return Positions(symbols, words)


def _extents(marks: NDArray[np.void], frames: int) -> NDArray[np.float64]:
    """CTC writes a symbol in a frame or two, so each is widened until it meets its neighbours."""
    first, after = marks["first"], marks["last"] + 1
    centres = (first + after) / 2
    reach = REACH * np.median(np.diff(centres)) if len(marks) > 1 else frames
    borders = np.concatenate(([0], (after[:-1] + first[1:]) / 2, [frames]))
    starts = np.clip(centres - reach, borders[:-1], first)
    ends = np.clip(centres + reach, after, borders[1:])
    return np.stack((starts, ends))
