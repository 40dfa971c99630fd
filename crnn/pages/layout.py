"""A page's regions and lines in reading order. Every page format reads or writes this."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from crnn.results import Transcript
from crnn.text import Direction

Point = tuple[float, float]
"""A column and a row, in the pixels of the page's image as a viewer shows it."""
Points = tuple[Point, ...]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    outline: Points
    """Four corners, clockwise from the upper left of the word as it is read."""
    confidence: float


@dataclass(frozen=True, slots=True)
class TextLine:
    id: str
    outline: Points
    """Around the whole line, with its ascenders and descenders."""
    baseline: Points = ()
    """From the left end to the right end when the line is upright, in any script."""
    heights: tuple[float, float] | None = None
    """How far the line reaches above and below its baseline. Without them, the outline tells."""
    text: str | None = None
    """None where the line has not been read or transcribed."""
    confidence: float | None = None
    words: tuple[Word, ...] = ()
    """In logical order."""
    readings: tuple[Transcript, ...] = field(default=(), repr=False, compare=False)
    """The decoder's, best first."""

    @property
    def box(self) -> Box:
        return box_around(self.outline)

    def moved(self, move: Callable[[Point], Point], scale: float = 1) -> "TextLine":
        """In another frame, where lengths are `scale` times as great."""
        return replace(
            self,
            outline=tuple(map(move, self.outline)),
            baseline=tuple(map(move, self.baseline)),
            heights=self.heights and (self.heights[0] * scale, self.heights[1] * scale),
            words=tuple(replace(w, outline=tuple(map(move, w.outline))) for w in self.words),
        )


@dataclass(frozen=True, slots=True)
class Region:
    """A paragraph, a heading, or one row of a table."""

    id: str
    lines: tuple[TextLine, ...]
    is_row: bool = False
    """Its lines stand side by side."""

    @property
    def box(self) -> Box:
        return box_around(point for line in self.lines for point in line.outline)

    @property
    def text(self) -> str:
        return ("\t" if self.is_row else "\n").join(line.text or "" for line in self.lines)


@dataclass(frozen=True, slots=True)
class Layout:
    size: tuple[int, int]
    """The image's width and height."""
    regions: tuple[Region, ...] = ()
    direction: Direction = "ltr"
    turn: int = 0
    """Degrees clockwise, a multiple of 90, that would bring the page upright."""

    @property
    def lines(self) -> list[TextLine]:
        return [line for region in self.regions for line in region.lines]

    @property
    def text(self) -> str:
        """A blank line parts paragraphs, and the rows of a table follow each other without one."""
        return "".join(self._pieces())

    def _pieces(self) -> Iterator[str]:
        for before, region in zip((None, *self.regions), self.regions, strict=False):
            if before:
                yield "\n" if before.is_row and region.is_row else "\n\n"
            yield region.text

    def with_lines(self, lines: Iterable[TextLine]) -> "Layout":
        """The same regions, with each line replaced by the next of these."""
        new = iter(lines)
        regions = (replace(r, lines=tuple(next(new) for _ in r.lines)) for r in self.regions)
        return replace(self, regions=tuple(regions))

    def resized(self, size: tuple[int, int]) -> "Layout":
        """For the same image at another size."""
        if size == self.size:
            return self
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        lines = (line.moved(lambda p: (p[0] * across, p[1] * down), down) for line in self.lines)
        return replace(self.with_lines(lines), size=size)


def box_around(points: Iterable[Point]) -> Box:
    columns, rows = zip(*points, strict=True)
    return min(columns), min(rows), max(columns), max(rows)


def corners(box: Box) -> Points:
    """Clockwise from the upper left."""
    left, top, right, bottom = box
    return (left, top), (right, top), (right, bottom), (left, bottom)


def pixel_box(points: Iterable[Point], size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The box around some points, in whole pixels and within an image of that size."""
    (left, top), (right, bottom) = pixel_points(corners(box_around(points))[::2], size)
    return left, top, right, bottom


def pixel_points(points: Iterable[Point], size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(round(min(max(x, 0), size[0])), round(min(max(y, 0), size[1]))) for x, y in points]
