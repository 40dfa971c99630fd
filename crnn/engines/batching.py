"""Runs lines through an engine in batches of like width, and long lines in windows."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.lines import Line, Pixels, stack
from crnn.results import Emissions
from crnn.spec import ModelSpec

Engine = Callable[[Pixels, NDArray[np.int64]], NDArray[np.float32]]
"""Images [N, channels, height, width] and their true widths, to log-probabilities [T, N, C]."""

BATCH_SIZE = 8
"""Larger batches no longer fit a core's cache."""
COLUMNS_PER_LINE = 1024
"""A batch holds fewer lines when they are wider than this, which bounds its memory."""
CLASSES_PER_COLUMN = 1000
"""The scores of a large alphabet take more memory than the convolutions, and count as width."""
WINDOW = 4096
"""The most columns that the network sees at once: about 200 symbols of print."""
CONTEXT = 384
"""Columns at a window's inner edges that are seen, but whose frames come from its neighbour."""


class _Piece(NamedTuple):
    pixels: Pixels
    skipped_frames: int
    frames: slice
    """The part of its line's emissions that this piece fills."""
    line: int

    @property
    def width(self) -> int:
        return int(self.pixels.shape[-1])


def run_lines(
    engine: Engine, spec: ModelSpec, lines: Sequence[Line], batch_size: int = BATCH_SIZE
) -> list[Emissions]:
    """The emissions of each line, in the order given."""
    counts = [spec.frames(line.width) for line in lines]
    pieces = [piece for at, line in enumerate(lines) for piece in _pieces(at, line, spec)]
    columns = batch_size * COLUMNS_PER_LINE // (1 + spec.alphabet.classes // CLASSES_PER_COLUMN)
    found: dict[int, NDArray[np.float32]] = {}
    for batch in _batches(pieces, batch_size, columns):
        output = engine(*stack([piece.pixels for piece in batch]))
        for index, (_, skipped, frames, at) in enumerate(batch):
            if frames == slice(0, None):  # A line that ran alone is not even copied.
                found[at] = np.ascontiguousarray(output[: counts[at], index])
                continue
            if at not in found:
                found[at] = np.empty((counts[at], spec.alphabet.classes), np.float32)
            destination = found[at][frames]
            destination[:] = output[skipped : skipped + len(destination), index]
    return [
        Emissions(found[at], line.source_size[0], line.source_margin)
        for at, line in enumerate(lines)
    ]


def _pieces(index: int, line: Line, spec: ModelSpec) -> Iterator[_Piece]:
    start = done = 0
    # Windows start on a frame boundary, so their frames coincide with those of the whole line.
    stride = spec.network.stride
    context = CONTEXT // stride
    step = max(WINDOW // stride - 2 * context, 1)
    while line.width - start * stride > WINDOW:
        end = start + context + step
        pixels = line.pixels[..., start * stride : start * stride + WINDOW]
        yield _Piece(pixels, done - start, slice(done, end), index)
        start, done = end - context, end
    yield _Piece(line.pixels[..., start * stride :], done - start, slice(done, None), index)


def _batches(pieces: list[_Piece], batch_size: int, columns: int) -> Iterator[list[_Piece]]:
    pieces = sorted(pieces, key=lambda piece: piece.width, reverse=True)
    start = 0
    while start < len(pieces):
        count = min(max(columns // pieces[start].width, 1), batch_size)
        yield pieces[start : start + count]
        start += count
