"""The LMDB layout of crnn.pytorch and clovaai: `num-samples`, `image-%09d` and `label-%09d`."""

import os
import threading
from collections.abc import Iterator, Sequence

import lmdb
from PIL import Image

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

# LMDB allows a process one handle on a database, and none that was inherited through a fork.
_open: dict[str, tuple[int, lmdb.Environment]] = {}
_opening = threading.Lock()


class LmdbImage(Record, frozen=True):
    database: str
    number: int

    def encoded(self) -> bytes:
        with _environment(self.database).begin() as transaction:
            data = transaction.get(IMAGE_KEY % self.number)
        if data is None:
            raise ImageError(f"{self._name}: the database has no such image")
        return bytes(data)

    def open(self) -> Image.Image:
        return open_image(self.encoded(), name=self._name)

    @property
    def _name(self) -> str:
        return f"{self.database}#image-{self.number:09d}"


class _Rows(SampleSequence):
    """Holds no index and no handle, so that it costs a worker nothing to receive."""

    def __init__(self, database: str, name: str, numbers: range, encoding: str) -> None:
        self._database, self._name, self._numbers = database, name, numbers
        self._encoding = encoding

    def __len__(self) -> int:
        return len(self._numbers)

    def _sample(self, index: int) -> Sample:
        return next(self._read([self._numbers[index]]))

    def __iter__(self) -> Iterator[Sample]:
        for start in range(0, len(self), 1024):
            yield from self._read(self._numbers[start : start + 1024])

    def _read(self, numbers: Sequence[int]) -> Iterator[Sample]:
        samples = []
        with _environment(self._database).begin() as transaction:
            for number in numbers:
                row = f"{self._name}#image-{number:09d}"
                source = transaction.get(ID_KEY % number)
                label = transaction.get(LABEL_KEY % number) or b""
                image = LmdbImage(self._database, number)
                name = os.fsdecode(source) if source else row
                samples.append(Sample(name, str(label, self._encoding, "replace"), image, row))
        return iter(samples)


def read_lmdb(path: str, name: str, encoding: str) -> tuple[Sequence[Sample], list[Skipped]]:
    """`path` is the data file. Only the labels are read here, to find those that are unusable."""
    database = os.path.realpath(path)
    try:
        with _environment(database, afresh=True).begin() as transaction:
            numbers = _numbers(transaction, path)
            faults = dict(_label_faults(transaction, numbers, name, encoding))
    except lmdb.Error as error:
        raise CrnnError(f"{path} is not a readable LMDB database: {error}") from error
    return without(_Rows(database, name, numbers, encoding), faults), list(faults.values())


def _numbers(transaction: lmdb.Transaction, path: str) -> range:
    count = bytes(transaction.get(COUNT_KEY) or b"").strip()
    if not count.isdigit():
        raise CrnnError(f"{path} has no `num-samples`, so it is not in crnn.pytorch's layout")
    if int(count) > transaction.stat()["entries"]:
        raise CrnnError(f"{path} is incomplete: it has fewer entries than its `num-samples`")
    first = 1 if transaction.get(LABEL_KEY % 0) is None else 0
    return range(first, first + int(count))


def _label_faults(
    transaction: lmdb.Transaction, numbers: range, name: str, encoding: str
) -> Iterator[tuple[int, Skipped]]:
    for index, number in enumerate(numbers):
        label = transaction.get(LABEL_KEY % number)
        if label is None:
            fault = NO_LABEL, f"there is no label-{number:09d}"
        else:
            try:
                str(label, encoding)
                continue
            except UnicodeDecodeError:
                fault = BAD_LABEL, f"not {encoding} text; see --encoding (or dataset.encoding)"
        yield index, Skipped(f"{name}#image-{number:09d}", *fault)


def _environment(database: str, *, afresh: bool = False) -> lmdb.Environment:
    with _opening:
        owner, environment = _open.get(database, (None, None))
        if environment is not None and owner == os.getpid() and not afresh:
            return environment
        if environment is not None:
            _open.pop(database)[1].close()
        # Without a lock file, a database on a read-only disk opens too.
        environment = lmdb.open(database, subdir=False, readonly=True, lock=False, readahead=False)
        needed = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
        if os.path.getsize(database) < needed:  # Reading past its end would kill the process.
            environment.close()
            raise CrnnError(f"{database} is cut short; copy it again")
        _open[database] = os.getpid(), environment
        return environment
