"""Millions of samples in little memory, which loader workers share."""

import contextlib
import itertools
import mmap
import os
import pickle
import tempfile
import weakref
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

from crnn.data.sample import Sample
from crnn.data.views import SampleSequence

_BLOCK = 16
"""Neighbours have most of their paths in common, so they are compressed together."""
_MAX_PICKLED_BYTES = 1 << 20


class SampleTable(SampleSequence):
    """One buffer, with no Python objects whose reference counts would make a fork copy it.

    A large table is pickled as the name of a temporary file, which the receiver maps. The file
    lasts as long as the table that was pickled.
    """

    def __init__(self, samples: Iterable[Sample]) -> None:
        data, ends, count = bytearray(), array("q", [0]), 0
        rows = ((sample.id, sample.text, sample.image, sample.origin) for sample in samples)
        while block := list(itertools.islice(rows, _BLOCK)):
            data += zlib.compress(pickle.dumps(block), level=1)
            ends.append(len(data))
            count += len(block)
        self._data: bytearray | mmap.mmap = data
        self._ends, self._count = ends, count
        self._file: str | None = None

    def __len__(self) -> int:
        return self._count

    def _sample(self, index: int) -> Sample:
        block, row = divmod(index, _BLOCK)
        return Sample(*self._block(block)[row])

    def __iter__(self) -> Iterator[Sample]:
        blocks = map(self._block, range(len(self._ends) - 1))
        return itertools.starmap(Sample, itertools.chain.from_iterable(blocks))

    def _block(self, index: int) -> Any:
        return pickle.loads(zlib.decompress(self._data[self._ends[index] : self._ends[index + 1]]))

    def __getstate__(self) -> dict[str, Any]:
        if len(self._data) > _MAX_PICKLED_BYTES and self._file is None:
            with tempfile.NamedTemporaryFile(prefix="crnn-index-", delete=False) as file:
                weakref.finalize(self, _remove, file.name, os.getpid())
                file.write(self._data)
            self._file = file.name
        return {**vars(self), "_data": None} if self._file else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._file:
            with open(self._file, "rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(OSError):  # Windows refuses while a worker still maps it.
            os.unlink(path)
