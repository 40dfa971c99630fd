"""A dataset of `(image, text)` pairs that a Python program holds, such as a torch `Dataset`."""

import os
import threading
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

from crnn.data.sample import ImageFile, ImageSource, Sample
from crnn.errors import CrnnError
from crnn.images import open_image

_one_at_a_time = threading.Lock()
"""Datasets that keep a file open, and images that Pillow loads late, are not safe for threads."""


class Pairs(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Any: ...


@dataclass(frozen=True, slots=True, eq=False)
class PairImage:
    """Asks for its pair again each time, so that a large dataset need not fit in memory."""

    pairs: Pairs
    index: int
    text: str
    name: str

    def open(self) -> Image.Image:
        with _one_at_a_time:
            image, text = self.pairs[self.index]
            if text != self.text:
                raise CrnnError(
                    f"{self.name} must give the same pair each time; put them in a list"
                )
            return open_image(image, name=self.name)


def read_pairs(pairs: Pairs, name: str) -> list[Sample]:
    """Ids are like `train[7]`."""
    if not (hasattr(pairs, "__len__") and hasattr(pairs, "__getitem__") and len(pairs)):
        raise CrnnError(f"{name} must be a path, or a sequence of at least one (image, text) pair")
    samples = []
    for index in range(len(pairs)):
        pair, place = pairs[index], f"{name}[{index}]"
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
            raise CrnnError(f"{place} is not a pair of an image and its text as a string")
        image, text = pair
        source: ImageSource = PairImage(pairs, index, text, place)
        if isinstance(image, str | os.PathLike):
            source = ImageFile(os.path.abspath(image))
        samples.append(Sample(place, str(text), source))
    return samples
