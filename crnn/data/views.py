"""Sequences of samples that copy nothing."""

import bisect
import operator
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from crnn.data.sample import Sample


class SampleSequence(Sequence[Sample]):
    """Adds negative indices and slices to `_sample`."""

    @abstractmethod
    def _sample(self, index: int) -> Sample: ...

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        indices = range(len(self))
        if isinstance(index, slice):
            return [self._sample(at) for at in indices[index]]
        return self._sample(indices[operator.index(index)])


class _Without(SampleSequence):
    def __init__(self, samples: Sequence[Sample], removed: list[int]) -> None:
        self._samples = samples
        self._kept_before = [index - rank for rank, index in enumerate(removed)]

    def __len__(self) -> int:
        return len(self._samples) - len(self._kept_before)

    def _sample(self, index: int) -> Sample:
        return self._samples[index + bisect.bisect_right(self._kept_before, index)]

    def __iter__(self) -> Iterator[Sample]:
        removed = {kept + rank for rank, kept in enumerate(self._kept_before)}
        return (sample for index, sample in enumerate(self._samples) if index not in removed)


def without(samples: Sequence[Sample], indices: Iterable[int]) -> Sequence[Sample]:
    """The other samples, in order. Its size depends only on how many are removed."""
    removed = sorted(set(indices))
    return _Without(samples, removed) if removed else samples
