"""Samples as the network needs them, decoded once where memory allows."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.data.examples import LineOf, to_example, whole_line
from crnn.data.sample import Sample, Skipped
from crnn.lines import Pixels
from crnn.parallel import map_in_threads
from crnn.spec import ModelSpec

OVERHEAD_BYTES = 500
"""Python's own cost for an entry, which matters for words."""


class Pair(NamedTuple):
    pixels: Pixels
    labels: NDArray[np.int32]

    @property
    def width(self) -> int:
        return int(self.pixels.shape[-1])


class Cache:
    def __init__(
        self,
        samples: Sequence[Sample],
        spec: ModelSpec,
        megabytes: float,
        line_of: LineOf = whole_line,
    ) -> None:
        self.samples = samples
        self.spec = spec
        self.line_of = line_of
        self._room = megabytes * 2**20
        self._owner = os.getpid()
        self._kept: dict[int, Pair | Skipped] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Pair | Skipped:
        if kept := self._kept.get(index):
            return kept
        example = to_example(self.samples[index], self.spec, line_of=self.line_of)
        if isinstance(example, Skipped):
            return example
        pair = Pair(example.line.pixels, np.array(example.labels, np.int32))
        if self._room > 0 and os.getpid() == self._owner:  # Not a cache for each loader worker.
            self._kept[index] = pair
            self._room -= pair.pixels.nbytes + pair.labels.nbytes + OVERHEAD_BYTES
        return pair

    @property
    def is_complete(self) -> bool:
        return len(self._kept) == len(self)

    def load(self, indices: Sequence[int], threads: int) -> list[Skipped]:
        """Decode these samples now, and return the unusable ones."""
        results = zip(indices, map_in_threads(self.__getitem__, indices, threads), strict=True)
        faults = {index: result for index, result in results if isinstance(result, Skipped)}
        self._kept.update(faults)
        return list(faults.values())
