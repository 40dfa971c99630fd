"""Writing samples as an LMDB in crnn.pytorch's layout."""

import io
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import lmdb

from crnn.data.encoded import encoded_bytes
from crnn.data.formats.lmdb import COUNT_KEY, DATA_FILE, ID_KEY, IMAGE_KEY, LABEL_KEY
from crnn.data.sample import BAD_IMAGE, Sample, Skipped
from crnn.data.skipped import summarise
from crnn.errors import CrnnError, ImageError
from crnn.parallel import map_in_threads

_ROWS_A_COMMIT = 1000
_FIRST_MAP_SIZE = 1 << 24  # Windows allocates all of the map, so it starts small and doubles.

_Row = tuple[bytes, bytes, bytes]


def pack(
    samples: Iterable[Sample], folder: Path, threads: int = 1, force: bool = False
) -> tuple[int, list[Skipped]]:
    """The number written, and the samples left out. The database appears only once it is whole."""
    target = Path(os.path.realpath(folder / DATA_FILE))
    if folder.exists() and not folder.is_dir():
        raise CrnnError(f"{folder} is a file; a database is written into a folder")
    if target.exists() and not (force and target.is_file()):
        # It may be the only copy of its lines, even if it was packed here.
        raise CrnnError(f"{folder} already holds a database; name another folder, or give --force")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{DATA_FILE}.{os.getpid()}.partial")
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
        if target.exists():
            shutil.copymode(target, partial)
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
