"""The one path from an image to the pixels that the network sees."""

import functools
import math
from typing import Annotated, Literal, NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn.errors import ImageError
from crnn.records import Record

Pixels = NDArray[np.uint8]

MAX_LINE_WIDTH = 100_000
"""Columns after scaling: about 5,000 symbols of print."""
LEAST_CONTRAST = 32
"""Grey levels. An emptier image is not stretched further, which would only raise its noise."""
LEAST_INK = 8
"""Pixels: about those of a full stop."""
MOSTLY = 0.7
STROKE_LEVEL = 100
NARROWEST, WIDEST = 0.8, 1.6
"""How far counting strokes may change a line's width. Rules and stains mislead the count."""


class Geometry(Record, frozen=True):
    """How an image is scaled and toned for the network."""

    height: Annotated[int, msgspec.Meta(ge=8, le=256)] = 32
    stretch: Annotated[float, msgspec.Meta(ge=0.1, le=16)] = 1.0
    """Horizontal scale relative to the vertical one."""
    strokes: Annotated[float, msgspec.Meta(ge=1, le=32)] | None = None
    """A usual line has this many in a square. A denser one is widened, and a sparser narrowed."""
    width: Annotated[int, msgspec.Meta(ge=8, le=MAX_LINE_WIDTH)] | None = None
    """Squeezes every image to this width instead of keeping its proportions."""
    margin: Annotated[int, msgspec.Meta(ge=0, le=64)] = 0
    """Columns of zeros added at each end, which give a symbol at the very edge its frames."""
    channels: Literal[1, 3] = 1
    tone: Literal["ink", "plain"] = "ink"
    """`ink` makes the background 0 and the text 255, whichever is darker. `plain` leaves them."""

    def scaled_width(self, size: tuple[float, int]) -> int:
        """With the margins. A narrow image is widened to half a square, to give it a frame."""
        natural = round(size[0] * self.height / size[1] * self.stretch)
        return (self.width or max(natural, self.height // 2)) + 2 * self.margin


class Line(NamedTuple):
    pixels: Pixels
    """[channels, height, width]."""
    source_size: tuple[int, int]
    source_margin: float = 0.0
    """How far the columns reach beyond each end of the source, in its pixels."""

    @property
    def width(self) -> int:
        return int(self.pixels.shape[-1])


def prepare(image: Image.Image, geometry: Geometry) -> Line:
    """Scale and tone an image that `open_image` returned."""
    width = geometry.scaled_width(image.size)
    if width > MAX_LINE_WIDTH:
        raise ImageError(
            f"the line would be {width:,} pixels wide after scaling and the limit is "
            f"{MAX_LINE_WIDTH:,}; cut it into shorter lines"
        )
    is_toned = geometry.tone == "ink"
    mode = "L" if geometry.channels == 1 else "RGB"
    converted = as_grey(image) if is_toned and mode == "L" else image.convert(mode)

    def scaled(columns: int) -> Pixels:
        resized = converted.resize((columns, geometry.height), Image.Resampling.BILINEAR)
        pixels = np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)
        return _as_ink(pixels, resized.histogram()) if is_toned else pixels

    margin = geometry.margin
    toned = scaled(width - 2 * margin)
    if geometry.strokes and not geometry.width:
        strokes = _strokes_in_a_square(toned[0], geometry.height * geometry.stretch)
        widening = min(max(strokes / geometry.strokes, NARROWEST), WIDEST)
        width = geometry.scaled_width((image.width * widening, image.height))
        toned = scaled(min(width, MAX_LINE_WIDTH) - 2 * margin)
    inner = toned.shape[-1]
    line = np.zeros((geometry.channels, geometry.height, inner + 2 * margin), np.uint8)
    line[..., margin : margin + inner] = toned
    return Line(line, image.size, margin * image.width / inner)


def _strokes_in_a_square(pixels: Pixels, square: float) -> float:
    """The mean. Each square is counted along its busiest row, since a hand does not keep level."""
    ink, columns = pixels > STROKE_LEVEL, pixels.shape[1]
    starts = np.arange(0, columns - 1, math.ceil(square))
    counts = np.add.reduceat(ink[:, 1:] > ink[:, :-1], starts, axis=1, dtype=np.int16)
    return float(counts.max(axis=0).sum() * square / columns)


def as_grey(image: Image.Image) -> Image.Image:
    """Brightness; or one colour, where text and ground are equally bright, as red on green is."""
    if image.mode == "L":
        return image
    grey = image.convert("L")
    darkest, lightest = cast("tuple[int, int]", grey.getextrema())
    if lightest - darkest >= 2 * LEAST_CONTRAST:
        return grey
    return max(
        grey, *image.split(), key=lambda band: np.ptp(band.getextrema()) * (1 + (band is grey))
    )


def _as_ink(pixels: Pixels, histogram: list[int]) -> Pixels:
    cumulative = np.fromiter(histogram, np.int64).reshape(-1, 256).sum(axis=0).cumsum()
    size, few = pixels.size, min(LEAST_INK, pixels.size / 100)
    counts = few, size / 100, size / 2, size * 0.99, size - few
    darkest, dark, median, light, lightest = cumulative.searchsorted(counts).tolist()
    if lightest - darkest > 2 * (light - dark):  # Less than a hundredth of it is ink.
        dark, light = (darkest, light) if median - darkest > lightest - median else (dark, lightest)
    # Most of a line is background, and so is most of its rim. Bold type cut close fools the first
    # test and a frame the second, so light text on dark passes both, or the first by far.
    middle = (dark + light) / 2
    on_dark = median < middle and (
        cumulative[int(middle)] > MOSTLY * size or np.median(pixels[:, [0, -1]]) < middle
    )
    paper, ink = (dark, light) if on_dark else (light, dark)
    span = max(abs(ink - paper), LEAST_CONTRAST) * (1 if on_dark else -1)
    return _tones(paper, span).take(pixels)


@functools.lru_cache(4096)
def _tones(paper: int, span: int) -> Pixels:
    table: Pixels = np.clip((np.arange(256) - paper) * (255 / span), 0, 255).astype(np.uint8)
    return table


def stack(lines: list[Pixels], columns: int = 0) -> tuple[Pixels, NDArray[np.int64]]:
    """Pad lines on the right into [N, channels, height, width], and give their true widths."""
    widths = np.array([line.shape[-1] for line in lines], dtype=np.int64)
    images = np.zeros((len(lines), *lines[0].shape[:2], max(widths.max(), columns)), dtype=np.uint8)
    for image, line, width in zip(images, lines, widths, strict=True):
        image[..., :width] = line
    return images, widths
