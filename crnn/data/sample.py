"""A labelled image. A dataset is any `Sequence[Sample]`."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from PIL import Image


class ImageSource(Protocol):
    """Where an image is. Small and picklable."""

    def open(self) -> Image.Image:
        """As `images.open_image` returns it. Raises ImageError."""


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
