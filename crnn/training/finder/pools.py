"""The finder's batches: crops of the user's pages and of composed ones."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np

from crnn.data.sample import ImageSource, Sample
from crnn.data.synth.pages import compose_page
from crnn.lines import Pixels, as_grey
from crnn.pages.maps import Maps, Trace
from crnn.training.finder.crops import UNMARKED_TRUST, TracedPage, random_crop
from crnn.training.task import Pool

POOL_CROPS = 192
CROPS_A_PAGE = 8
"""Composing or decoding a page costs as much as several crops of it."""
KEPT_HEIGHT = 40
"""Pages are kept at a scale where their usual line is no higher than this."""


class CropBatch(NamedTuple):
    images: Pixels
    targets: Maps

    @property
    def samples(self) -> int:
        return len(self.images)

    @property
    def units(self) -> float:
        return len(self.images)

    def split(self, count: int) -> list["CropBatch"]:
        parts = min(count, self.samples)
        return list(map(CropBatch, *(np.array_split(array, parts) for array in self)))


@dataclass
class PageCache:
    pages: Sequence[tuple[ImageSource, list[Trace]]]
    room: float
    """In bytes."""
    _kept: dict[int, TracedPage] = field(default_factory=dict)

    def __getitem__(self, index: int) -> TracedPage:
        if page := self._kept.get(index):
            return page
        source, traces = self.pages[index]
        image = as_grey(source.open())
        usual = statistics.median([trace.height for trace in traces] or [0])
        factor = max(int(usual / KEPT_HEIGHT + 0.25), 1)
        traces = [trace.scaled(1 / factor) for trace in traces]
        page = TracedPage(image.reduce(factor), traces, UNMARKED_TRUST)
        if self.room > 0:
            self._kept[index] = page
            self.room -= math.prod(page.image.size)
        return page


@dataclass
class CropPools:
    real: PageCache
    lines: Sequence[Sample]
    """Rendered lines, from which pages are composed."""
    composed_share: float
    batch_size: int
    seed: int
    rank: int
    per_epoch: int

    def __getitem__(self, number: int) -> Pool:
        rng = Random(f"{self.seed}/{self.rank}/{number}")
        size = pool_size(self.batch_size)
        weights = [math.sqrt(len(traces) + 1) for _, traces in self.real.pages]
        crops: list[tuple[Pixels, Maps]] = []
        while len(crops) < size:
            if rng.random() < self.composed_share:
                page = TracedPage(*compose_page(rng, self.lines))
            else:
                page = self.real[rng.choices(range(len(weights)), weights)[0]]
            # Little is learned from a page with one line, or none.
            count = CROPS_A_PAGE if len(page.traces) > 3 else CROPS_A_PAGE // 2
            crops += [random_crop(rng, page) for _ in range(count)]
        images, targets = map(np.stack, zip(*rng.sample(crops, size), strict=True))
        return Pool(CropBatch(images, targets).split(size // self.batch_size))


def pool_size(batch_size: int) -> int:
    return batch_size * math.ceil(POOL_CROPS / batch_size)
