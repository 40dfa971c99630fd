"""The LMDB layout of crnn.pytorch and clovaai: `num-samples`, `image-%09d` and `label-%09d`."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import cast

from PIL import Image

from crnn.data.formats.lmdb_handles import transaction
from crnn.data.sample import BAD_LABEL, NO_LABEL, Sample, Skipped
from crnn.data.views import SampleSequence, without
from crnn.errors import CrnnError, ImageError
from crnn.images import open_image
from crnn.records import Record

DATA_FILE = "data.mdb"
COUNT_KEY = b"num-samples"
IMAGE_KEY, LABEL_KEY = b"image-%09d", b"label-%09d"
ID_KEY = b"id-%09d"
"""Written by `crnn data pack`, so that a row leads back to the file that it came from."""

_ROWS_A_TRANSACTION = 512


class LmdbImage(Record, frozen=True):
    database: str
    number: int

    def encoded(self) -> bytes:
        (data,) = _values(self.database, IMAGE_KEY, [self.number])
        if data is None:
            raise ImageError(f"{_row_name(self.database, self.number)} is not in the database")
        return data

    def open(self) -> Image.Image:
        return open_image(self.encoded(), name=_row_name(self.database, self.number))


class _Rows(SampleSequence):
    """Holds no index and no handle, so that it costs a worker nothing to receive."""

    def __init__(self, database: str, name: str, encoding: str, qualified: bool) -> None:
        self._database, self._name, self._encoding = database, name, encoding
        self._prefix = f"{name}#" if qualified else ""
        with transaction(database, afresh=True) as rows:
            count = bytes(rows.get(COUNT_KEY) or b"").strip()
            entries = rows.stat()["entries"]
            first = 1 if rows.get(LABEL_KEY % 0) is None else 0
            self._has_ids = rows.get(ID_KEY % first) is not None
        if not count.isdigit():
            raise CrnnError(f"{database} has no `num-samples`; it is not in crnn.pytorch's layout")
        if int(count) > entries:
            raise CrnnError(f"{database} is incomplete: it has fewer entries than `num-samples`")
        self._numbers = range(first, first + int(count))

    def __len__(self) -> int:
        return len(self._numbers)

    def _sample(self, index: int) -> Sample:
        return next(self._samples(self._numbers[index : index + 1]))

    def __iter__(self) -> Iterator[Sample]:
        return self._samples(self._numbers)

    def _samples(self, numbers: range) -> Iterator[Sample]:
        labels = _values(self._database, LABEL_KEY, numbers)
        ids = _values(self._database, ID_KEY, numbers) if self._has_ids else itertools.repeat(None)
        for number, label, source in zip(numbers, labels, ids, strict=False):
            row = _row_name(self._name, number)
            text = (label or b"").decode(self._encoding, "replace")  # `faults` names these rows.
            image = LmdbImage(self._database, number)
            yield Sample(self._prefix + os.fsdecode(source) if source else row, text, image, row)

    def faults(self) -> Iterator[tuple[int, Skipped]]:
        for index, label in enumerate(_values(self._database, LABEL_KEY, self._numbers)):
            if fault := self._fault(label):
                yield index, Skipped(_row_name(self._name, self._numbers[index]), *fault)

    def _fault(self, label: bytes | None) -> tuple[str, str] | None:
        if label is None:
            return NO_LABEL, "the database has no label for it"
        try:
            label.decode(self._encoding)
        except UnicodeDecodeError:
            return BAD_LABEL, f"not {self._encoding} text; see --encoding (or dataset.encoding)"
        return None


def read_lmdb(
    path: str, name: str, encoding: str, *, qualified: bool = False
) -> tuple[Sequence[Sample], list[Skipped]]:
    """`path` is the data file. Only the labels are read here, to find those that are unusable.

    If `qualified`, the ids that were packed into it follow its name.
    """
    rows = _Rows(os.path.realpath(path), name, encoding, qualified)
    faults = dict(rows.faults())
    return without(rows, faults), list(faults.values())


def _values(database: str, key: bytes, numbers: Sequence[int]) -> Iterator[bytes | None]:
    for start in range(0, len(numbers), _ROWS_A_TRANSACTION):
        with transaction(database) as rows:
            values = [rows.get(key % at) for at in numbers[start : start + _ROWS_A_TRANSACTION]]
        yield from cast("list[bytes | None]", values)  # Buffers come only when asked for.


def _row_name(database: str, number: int) -> str:
    return f"{database}#image-{number:09d}"
