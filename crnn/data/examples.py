"""From a sample to what the network learns from, and the scale at which its label fits."""

import operator
import random
import statistics
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace
from PIL import Image

from crnn.alphabet import frames_needed
from crnn.data.checks import checked_label, skip
from crnn.data.sample import BAD_IMAGE, TOO_FEW_FRAMES, ImageSource, Sample, Skipped
from crnn.errors import ImageError
from crnn.lines import Geometry, Line, prepare
from crnn.spec import ModelSpec
from crnn.text import TextRules, to_display

LONG_LINE = "line too long"
MAX_TRAINING_WIDTH = 32_000
MAX_TRAINING_SYMBOLS = 2000
"""The loss needs memory for frames times symbols: about 130 MB at these two."""

_MEASURED_LINES = 200
_SHARE_THAT_MUST_FIT = 0.99
_MAX_STRETCH = 16.0


class Example(NamedTuple):
    line: Line
    labels: list[int]
    """In display order."""


LineOf = Callable[[ImageSource, Image.Image, ModelSpec], Line]
"""From a sample's source and its open image to the network's input. Raises ImageError."""


def whole_line(source: ImageSource, image: Image.Image, spec: ModelSpec) -> Line:
    return prepare(image, spec.geometry)


def to_example(
    sample: Sample, spec: ModelSpec, image: Image.Image | None = None, line_of: LineOf = whole_line
) -> Example | Skipped:
    """Give the image if it is already open."""
    text = checked_label(sample, spec.text, spec.alphabet)
    if isinstance(text, Skipped):
        return text
    try:
        line = line_of(sample.image, image or sample.image.open(), spec)
    except ImageError as error:
        return Skipped(sample.id, BAD_IMAGE, str(error))
    if line.width > MAX_TRAINING_WIDTH or len(text) > MAX_TRAINING_SYMBOLS:
        cause = (
            f"{line.width:,} pixels wide after scaling, with {len(text):,} symbols; training takes "
            f"up to {MAX_TRAINING_WIDTH:,} and {MAX_TRAINING_SYMBOLS:,}. Cut it into shorter lines"
        )
        return skip(sample, LONG_LINE, cause)
    shown = to_display(text, spec.direction)
    needed, available = frames_needed(shown), spec.frames(line.width)
    if needed > available:
        cause = f"the label needs {needed} frames and the image gives {available}"
        return skip(sample, TOO_FEW_FRAMES, cause)
    return Example(line, spec.alphabet.encode(shown))


def choose_stretch(
    samples: Sequence[Sample],
    geometry: Geometry,
    frames: Callable[[int], int],
    frames_per_symbol: float = 2.2,
    rules: TextRules | None = None,
    size_of: Callable[[ImageSource], tuple[float, int]] = lambda source: source.open().size,
) -> float:
    """The least stretch, from the geometry's own upwards, that gives labels room.

    The median line gets `frames_per_symbol`, and nearly all labels fit. A label that would not fit
    even at twice the median's stretch is probably wrong, and is not allowed to slow down the rest.
    """
    lines = [] if geometry.width else _measure(samples, rules or TextRules(), size_of)
    if not lines:
        return geometry.stretch

    def available(stretch: float) -> list[int]:
        stretched = replace(geometry, stretch=stretch)
        return [frames(stretched.scaled_width(size)) for size, _ in lines]

    def has_room(stretch: float) -> bool:
        room = [
            count / len(text) for count, (_, text) in zip(available(stretch), lines, strict=True)
        ]
        return statistics.median(room) >= frames_per_symbol

    def fitting(stretch: float) -> int:
        return sum(map(operator.ge, available(stretch), (frames_needed(t) for _, t in lines)))

    steps = [geometry.stretch]
    while steps[-1] < _MAX_STRETCH:
        steps.append(min(round(steps[-1] * 1.02 + 0.005, 2), _MAX_STRETCH))
    roomy = next(filter(has_room, steps), _MAX_STRETCH)
    wanted = fitting(min(2 * roomy, _MAX_STRETCH)) * _SHARE_THAT_MUST_FIT
    return next(step for step in steps if step >= roomy and fitting(step) >= wanted)


def fit_stretch(
    spec: ModelSpec, samples: Sequence[Sample], frames_per_symbol: float, line_of: LineOf
) -> ModelSpec:
    geometry = spec.geometry

    def size_of(source: ImageSource) -> tuple[float, int]:
        line = line_of(source, source.open(), spec)
        if geometry.strokes:  # The size that would give this width without counting them.
            return (line.width - 2 * geometry.margin) / geometry.stretch, geometry.height
        return line.source_size

    stretch = choose_stretch(samples, geometry, spec.frames, frames_per_symbol, spec.text, size_of)
    return replace(spec, geometry=replace(geometry, stretch=stretch))


def some_lines(
    samples: Sequence[Sample], count: int, spec: ModelSpec, line_of: LineOf
) -> list[Line]:
    """Without those that cannot be read, which are reported where they are used in earnest."""
    lines = []
    for sample in some_of(samples, count):
        with suppress(ImageError):
            lines.append(line_of(sample.image, sample.image.open(), spec))
    return lines


def some_of(samples: Sequence[Sample], count: int, seed: int = 0) -> list[Sample]:
    """A random choice, in the dataset's order so that the lines of a page stay together."""
    indices = random.Random(seed).sample(range(len(samples)), min(count, len(samples)))
    return [samples[index] for index in sorted(indices)]


def _measure(
    samples: Sequence[Sample], rules: TextRules, size_of: Callable[[ImageSource], tuple[float, int]]
) -> list[tuple[tuple[float, int], str]]:
    lines = []
    for sample in some_of(samples, _MEASURED_LINES):
        if isinstance(text := checked_label(sample, rules, None), str):
            try:
                lines.append((size_of(sample.image), text))
            except ImageError:
                continue  # Reported when it is loaded.
    return lines
