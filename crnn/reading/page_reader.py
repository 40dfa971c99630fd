"""An image's way to its lines and back: to a layout, to crops, and to the layout with its text."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from PIL import Image

from crnn.errors import ImageError
from crnn.images import Decoded
from crnn.lines import Line, prepare
from crnn.pages.crop import cut_line
from crnn.pages.layout import Layout, Points, Region, TextLine, Word, corners
from crnn.pages.loose import lines_of
from crnn.reading.sources import PageSource
from crnn.results import Emissions, Transcript
from crnn.spec import ModelSpec
from crnn.text import Direction

LayoutMode = Literal["auto", "line", "page"]
FindLines = Callable[[Image.Image, Direction], Layout]

FINDER_SIDE = 2500
"""A larger image is first decoded at a fraction of its size."""
FIND_HEIGHT = 12
"""Lines that are lower than this there are looked for again."""
CUT_HEIGHT = 1.25
"""Lines are cut where they are at least this many times as high as the network's input."""
LEAST_PAGE_SIDE = 200
MAX_PAGE_ASPECT = 3
"""A blank image of a page's shape has no line; any other is one empty line."""

NO_READING = Transcript("", score=-math.inf, confidence=0.0)
"""Stands in when nothing fits the decoder's lexicon or pattern, and for a blank image."""


@dataclass(frozen=True, slots=True)
class PageOptions:
    layout: LayoutMode = "auto"
    words: bool = True
    """Whether lines get their words, which cost more than decoding."""
    keep_images: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    """What was read in one image."""

    source: PageSource
    layout: Layout = field(default=Layout((0, 0)))
    """A line that could not be cut has no confidence. One that no reading fits has no text."""
    is_line: bool = False
    """The image is one line or word, whether tight or loose."""
    fault: str | None = None
    """Why nothing was read."""
    line_faults: dict[str, str] = field(default_factory=dict)
    """By line id."""
    image: Image.Image | None = None
    """With `keep_images`. It may be smaller than the layout."""
    crops: tuple[Image.Image | None, ...] = ()
    """With `keep_images`, one for each line."""
    doubtful: frozenset[str] = frozenset()
    """The lines that were emptied for their low confidence."""

    @property
    def is_read(self) -> bool:
        lines = self.layout.lines
        return not self.fault and (not lines or any(at.confidence is not None for at in lines))

    def name(self, line: TextLine) -> str:
        return self.source.name if self.is_line else f"{self.source.name}#{line.id}"


class Piece(NamedTuple):
    """A line that is ready for the network."""

    line: Line
    outline: Callable[[float, float], Points]
    """From columns of the crop to corners in the source."""
    scale: float = 1.0
    start: float = 0.0
    """A column of the crop is reported as `start + scale * column`."""

    def placed(self, emissions: Emissions) -> Emissions:
        if self.scale == 1 and not self.start:
            return emissions
        width, margin = emissions.source_width * self.scale, emissions.source_margin * self.scale
        return Emissions(emissions.log_probs, width, margin, self.start)

    def words(self, reading: Transcript) -> Iterator[Word]:
        for word in reading.words:
            start, end = ((edge - self.start) / self.scale for edge in (word.start, word.end))
            yield Word(word.text, self.outline(start, end), word.confidence)


class CutPage(NamedTuple):
    page: Page
    """Without text."""
    pieces: dict[str, Piece]
    """By line id."""
    pixels: int = 0
    """Those that were decoded to find or cut its lines."""


@dataclass(frozen=True)
class PageReader:
    spec: ModelSpec
    finder: FindLines | None
    options: PageOptions

    def cut(self, source: PageSource) -> CutPage:
        try:
            return self._cut(source)
        except ImageError as error:
            cause = str(error).removeprefix(f"{source.image_path or source.path}: ")
            fault = f"{source.name}: {cause}" if source.path else cause
            return CutPage(Page(source, fault=source.fault or fault), {})

    def with_text(self, cut: CutPage, readings: dict[str, list[Transcript]]) -> Page:
        """`readings` has those of each piece, best first."""
        page, faults = cut.page, dict(cut.page.line_faults)
        lines = []
        for line in page.layout.lines:
            if found := readings.get(line.id):
                first = found[0]
                words = tuple(cut.pieces[line.id].words(first)) if self.options.words else ()
                said = first.text, first.confidence, words, tuple(found)
                line = TextLine(line.id, line.outline, line.baseline, line.heights, *said)
            elif line.id in readings:
                faults[line.id] = "no reading fits the lexicon, pattern or allowed symbols"
                line = replace(line, text=None, confidence=0.0)
            elif line.id in faults:
                line = replace(line, text=None)
            lines.append(line)
        return replace(page, layout=page.layout.with_lines(lines), line_faults=faults)

    def _cut(self, source: PageSource) -> CutPage:
        mode, direction, finder = self.options.layout, self.spec.direction, self.finder
        if source.has_text:
            return CutPage(Page(source), {})
        if source.marked and source.marked.layout.regions:
            layout = replace(source.marked.layout, direction=direction)
            return self._cut_lines(Page(source, layout), None)
        if mode == "line" or not finder:
            return self._whole(source, source.open(None, False).image)
        is_page = mode == "page" or bool(source.pdf or source.marked)

        def find(image: Image.Image) -> Layout | None:
            return finder(image, direction) if is_page else lines_of(image, finder, direction)

        decoded, found = self._found(source, find)
        image, size, _ = decoded
        if found is None:
            return self._whole(source, image if image.size == size else source.open(None, False)[0])
        if not (is_page or found.lines or _has_shape_of_page(size)):
            blank = replace(_whole_line(size), text="", confidence=0.0, readings=(NO_READING,))
            page = Page(source, self._single(size, blank), is_line=True)
            return CutPage(self._with_images(page, image, [image]), {})
        is_line = not is_page and len(found.lines) == 1
        return self._cut_lines(Page(source, found.resized(size), is_line), decoded)

    def _found(
        self, source: PageSource, find: Callable[[Image.Image], Layout | None]
    ) -> tuple[Decoded, Layout | None]:
        """Looks at a cheap decoding, and again if that may have hidden text."""
        decoded = source.open(FINDER_SIDE, self._grey_will_do)
        found = find(decoded.image)
        if not (found and found.lines):
            if not decoded.lost_colour:
                return decoded, found
            decoded = source.open(FINDER_SIDE, False)  # Text may differ from paper in colour alone.
        elif _side_needed(layout := found.resized(decoded.size), FIND_HEIGHT) > max(found.size):
            decoded = source.open(_side_needed(layout, self._cut_height), self._grey_will_do)
        else:
            return decoded, found
        return decoded, find(decoded.image)

    @property
    def _cut_height(self) -> float:
        return max(CUT_HEIGHT * self.spec.geometry.height, FIND_HEIGHT)

    @property
    def _grey_will_do(self) -> bool:
        return self.spec.geometry.channels == 1 and not self.options.keep_images

    def _whole(self, source: PageSource, image: Image.Image) -> CutPage:
        line, height = _whole_line(image.size), image.height
        piece = Piece(prepare(image, self.spec.geometry), lambda a, b: corners((a, 0, b, height)))
        page = Page(source, self._single(image.size, line), is_line=True)
        pixels = image.width * height if self.options.keep_images else 0
        return CutPage(self._with_images(page, image, [image]), {line.id: piece}, pixels)

    def _single(self, size: tuple[int, int], line: TextLine) -> Layout:
        return Layout(size, (Region("r1", (line,)),), self.spec.direction)

    def _cut_lines(self, page: Page, decoded: Decoded | None) -> CutPage:
        layout = page.layout
        side = _side_needed(layout, self._cut_height)
        if decoded is None or max(decoded.image.size) < side:
            decoded = page.source.open(side, self._grey_will_do)
        image, pieces = decoded.image, {}
        crops: list[Image.Image | None] = []
        for line in layout.resized(image.size).lines:
            try:
                crop = cut_line(image, line)
                prepared = prepare(crop.image, self.spec.geometry)
            except ImageError as error:
                page.line_faults[line.id] = str(error).replace(f"line {line.id} ", "the line ")
                crops.append(None)
            else:
                pieces[line.id] = _piece(prepared, crop.outline, image.size, page)
                crops.append(crop.image)
        return CutPage(self._with_images(page, image, crops), pieces, image.width * image.height)

    def _with_images(self, page: Page, image: Image.Image, crops: list[Image.Image | None]) -> Page:
        return replace(page, image=image, crops=tuple(crops)) if self.options.keep_images else page


def _whole_line(size: tuple[int, int]) -> TextLine:
    return TextLine("l1", corners((0, 0, *size)))


def _has_shape_of_page(size: tuple[int, int]) -> bool:
    return min(size) >= LEAST_PAGE_SIDE and size[0] <= MAX_PAGE_ASPECT * size[1]


def _side_needed(layout: Layout, height: float) -> int:
    """The long side at which all but the smallest tenth of the lines are that high."""
    heights = sorted(map(_height, (line for line in layout.lines if line.outline)))
    if not heights:
        return 1
    return math.ceil(max(layout.size) * height / max(heights[len(heights) // 10], height))


def _height(line: TextLine) -> float:
    """Without heights, the outline's area over its length."""
    if line.heights:
        return sum(line.heights)
    edges = zip(line.outline, line.outline[1:] + line.outline[:1], strict=True)
    area = abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in edges)) / 2
    left, top, right, bottom = line.box
    return area / max(right - left, bottom - top, 1)


def _piece(
    line: Line, outline: Callable[[float, float], Points], size: tuple[int, int], page: Page
) -> Piece:
    """Spans are in the source's pixels: its columns for a loose crop, and else along the line."""
    across, down = page.layout.size[0] / size[0], page.layout.size[1] / size[1]

    def in_source(start: float, end: float) -> Points:
        return tuple((x * across, y * down) for x, y in outline(start, end))

    width = line.source_size[0]
    upper_left, upper_right, lower_right, lower_left = in_source(0, width)
    if page.is_line and not page.layout.turn:
        left, right = (upper_left[0] + lower_left[0]) / 2, (upper_right[0] + lower_right[0]) / 2
        left, right = max(left, 0), min(right, page.layout.size[0])
        return Piece(line, in_source, max(right - left, 1) / width, left)
    return Piece(line, in_source, max(math.dist(upper_left, upper_right), 1) / width)
