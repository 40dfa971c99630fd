"""Batches by width, without knowing any width in advance.

An epoch is shuffled and dealt into pools of a few hundred samples, the same number for each rank.
A pool is decoded, sorted by width and cut into batches. It depends only on the seed and its number,
so workers change nothing and a run can resume inside one.
"""

import math
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.data.sample import Skipped
from crnn.lines import Pixels, stack
from crnn.training.data.cache import Cache, Pair
from crnn.training.task import Pool

POOL_SIZE = 512
WIDTH_STEP = 32
"""Convolutions are planned anew for each shape, so widths are rounded up to few."""
WIDTH_JITTER = 0.05
"""Keeps the same lines from meeting in every epoch."""


class LineBatch(NamedTuple):
    images: Pixels
    widths: NDArray[np.int64]
    labels: NDArray[np.int32]
    """Of all the lines, joined."""
    label_lengths: NDArray[np.int32]

    @property
    def samples(self) -> int:
        return len(self.widths)

    @property
    def units(self) -> int:
        return len(self.labels)

    def split(self, count: int) -> list["LineBatch"]:
        parts = min(count, len(self.widths))
        cuts = np.arange(1, parts) * len(self.widths) // parts
        label_cuts = self.label_lengths.cumsum()[cuts - 1]
        images, widths = np.split(self.images, cuts), np.split(self.widths, cuts)
        labels, lengths = np.split(self.labels, label_cuts), np.split(self.label_lengths, cuts)
        return list(map(LineBatch, images, widths, labels, lengths))


class BatchSize(NamedTuple):
    columns: int
    """About this many, over all the lines."""
    shards: int = 1
    """The lines are a multiple of this, so that no core waits for another."""
    most_lines: int = sys.maxsize

    def lines(self, width: int) -> int:
        wanted = min(self.columns / width, self.most_lines)
        return max(round(wanted / self.shards), 1) * self.shards


@dataclass
class LinePools:
    real: Cache | None
    synthetic: Cache | None
    synthetic_per_epoch: int
    size: BatchSize
    seed: int
    rank: int = 0
    ranks: int = 1
    _order: tuple[int, NDArray[np.int32]] | None = field(default=None, init=False)

    @property
    def epoch_size(self) -> int:
        return len(self.real or ()) + self.synthetic_per_epoch

    @property
    def per_epoch(self) -> int:
        """Pools that each rank takes in an epoch."""
        # Large batches need large pools, or the widths within a batch would differ widely.
        return math.ceil(self.epoch_size / self.ranks / max(POOL_SIZE, self.size.columns // 32))

    def __getitem__(self, number: int) -> Pool:
        epoch, turn = divmod(number, self.per_epoch)
        hands = self.per_epoch * self.ranks
        # Rotated, so that no rank is left without samples for ever when they are fewer than ranks.
        hand = slice((turn * self.ranks + self.rank + epoch) % hands, None, hands)
        results: list[Pair | Skipped] = []
        if self.real:
            results += [self.real[index] for index in sorted(self._shuffled(epoch)[hand].tolist())]
        if self.synthetic:
            first = epoch * self.synthetic_per_epoch
            indices = range(first, first + self.synthetic_per_epoch)[hand]
            results += [self.synthetic[index] for index in indices]
        random = np.random.default_rng([self.seed, number, self.rank])
        pairs = [result for result in results if isinstance(result, Pair)]
        skipped = [result for result in results if isinstance(result, Skipped)]
        return Pool([self._collate(group) for group in self._by_width(pairs, random)], skipped)

    def _shuffled(self, epoch: int) -> NDArray[np.int32]:
        if self._order is None or self._order[0] != epoch:
            order = np.arange(len(self.real or ()), dtype=np.int32)
            np.random.default_rng([self.seed, epoch]).shuffle(order)
            self._order = epoch, order
        return self._order[1]

    def _by_width(self, pairs: list[Pair], random: np.random.Generator) -> list[list[Pair]]:
        jitter = random.uniform(1 - WIDTH_JITTER, 1 + WIDTH_JITTER, len(pairs))
        # From the widest down, so that the one batch that is not full holds the narrowest lines.
        ordered = [pairs[index] for index in np.argsort(-jitter * [pair.width for pair in pairs])]
        groups, start = [], 0
        while start < len(ordered):
            count = self.size.lines(self._padded(ordered[start].width))
            groups.append(ordered[start : start + count])
            start += count
        return [groups[index] for index in random.permutation(len(groups))]

    def _padded(self, width: int) -> int:
        source = self.real or self.synthetic
        fixed = source.spec.geometry.width if source else None
        return fixed or WIDTH_STEP * math.ceil(width / WIDTH_STEP)

    def _collate(self, pairs: list[Pair]) -> LineBatch:
        width = self._padded(max(pair.width for pair in pairs))
        images, widths = stack([pair.pixels for pair in pairs], width)
        labels = [pair.labels for pair in pairs]
        lengths = np.array([len(line) for line in labels], np.int32)
        return LineBatch(images, widths, np.concatenate(labels), lengths)
