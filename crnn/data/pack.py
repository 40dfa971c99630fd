"""Writing samples as an LMDB in crnn.pytorch's layout."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import lmdb

from crnn.data.encoded import encoded_bytes
from crnn.data.formats.lmdb import COUNT_KEY, DATA_FILE, ID_KEY, IMAGE_KEY, LABEL_KEY
from crnn.data.sample import BAD_IMAGE, BAD_LABEL, Sample, Skipped
from crnn.data.skipped import summarise
from crnn.errors import CrnnError, ImageError
from crnn.parallel import map_in_threads

_ROWS_A_COMMIT = 1000
_FIRST_MAP_SIZE = 1 << 24  # Windows allocates all of the map, so it starts small and doubles.

_Row = tuple[bytes, bytes, bytes]


def pack(samples: Iterable[Sample], folder: Path, threads: int = 1) -> tuple[int, list[Skipped]]:
    """The number written, and the samples left out. The database appears only once it is whole."""
    target = folder / DATA_FILE
    if target.exists():
        raise CrnnError(f"{folder} already holds a database; remove it or name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{DATA_FILE}.{os.getpid()}.partial"
    skipped: list[Skipped] = []

    def rows() -> Iterator[_Row]:
        for row in map_in_threads(_row, samples, threads):
            if isinstance(row, Skipped):
                skipped.append(row)
            else:
                yield row

    try:
        count = _write(partial, rows())
        if not count:
            raise CrnnError(f"no sample can be packed:\n{summarise(skipped)}")
        partial.replace(target)
    except lmdb.Error as error:
        raise CrnnError(f"cannot write {target}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)
    return count, skipped


def _row(sample: Sample) -> _Row | Skipped:
    """Image files are copied as they are, once they have proved to decode."""
    try:
        image = sample.image.open()
        if (data := encoded_bytes(sample.image)) is None:
            image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
            data = buffer.getvalue()
        return data, sample.text.encode(), os.fsencode(sample.id)
    except ImageError as error:
        return Skipped(sample.id, BAD_IMAGE, str(error))
    except UnicodeEncodeError:
        return Skipped(sample.id, BAD_LABEL, "it holds bytes that are not text")


def _write(path: Path, rows: Iterator[_Row]) -> int:
    count = 0
    with lmdb.open(str(path), _FIRST_MAP_SIZE, subdir=False, lock=False, sync=False) as database:
        while batch := list(itertools.islice(rows, _ROWS_A_COMMIT)):
            entries = [
                (key % number, value)
                for number, row in enumerate(batch, start=count + 1)
                for key, value in zip((IMAGE_KEY, LABEL_KEY, ID_KEY), row, strict=True)
            ]
            count += len(batch)
            _put(database, [*entries, (COUNT_KEY, b"%d" % count)])
        database.sync(True)
    return count


def _put(database: lmdb.Environment, entries: list[tuple[bytes, bytes]]) -> None:
    while True:
        try:
            with database.begin(write=True) as transaction:
                transaction.cursor().putmulti(entries)
            return
        except lmdb.MapFullError:
            database.set_mapsize(2 * database.info()["map_size"])
