"""A labelled image. A dataset is any `Sequence[Sample]`."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from PIL import Image

from crnn.images import open_image
from crnn.records import Record

# Why a sample is skipped.
NO_IMAGE = "missing image"
NO_LABEL = "missing label"
BAD_IMAGE = "unusable image"
BAD_LABEL = "unreadable label"
EMPTY_LABEL = "empty label"
LONG_LABEL = "label too long"
SEVERAL_LINES = "label of several lines"
UNKNOWN_SYMBOL = "unknown symbol"
TOO_FEW_FRAMES = "too few frames"


class ImageSource(Protocol):
    """Where an image is. Small and picklable."""

    def open(self) -> Image.Image:
        """As `images.open_image` returns it. Raises ImageError."""


class ImageFile(Record, frozen=True):
    """An image file, or one page of a TIFF, counted from 0."""

    path: str | Path
    page: int = 0

    def open(self) -> Image.Image:
        return open_image(self.path, self.page)


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    """Contains the image's path within its dataset."""
    text: str
    """As written, in logical order, before any text rules."""
    image: ImageSource
    origin: str = ""
    """The file, and the line in it, that gave the text."""


class Skipped(NamedTuple):
    """A sample that cannot be used: one row of `skipped.tsv`."""

    id: str
    reason: str
    """One of a few fixed phrases, so that they can be counted."""
    detail: str
