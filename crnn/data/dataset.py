"""Reading a dataset, in whatever format, from the paths that a user gives."""

import bisect
import codecs
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from crnn.data.checks import skip
from crnn.data.corrections import Correction, read_corrections
from crnn.data.formats import FORMATS
from crnn.data.formats.context import ReadContext
from crnn.data.formats.discovery import Database, Found, discover
from crnn.data.formats.lmdb import read_lmdb
from crnn.data.sample import BAD_LABEL, Sample, Skipped
from crnn.data.skipped import summarise
from crnn.data.table import SampleTable
from crnn.data.views import SampleSequence
from crnn.errors import CrnnError
from crnn.files.rows import is_text


class Dataset(SampleSequence):
    """Cheap to pickle. Iterating opens no image, and is much faster than indexing."""

    def __init__(
        self,
        parts: list[Sequence[Sample]],
        skipped: list[Skipped],
        notes: list[str],
        corrections: dict[str, Correction],
    ) -> None:
        self.skipped = skipped
        """Labels without an image, images without a label, and label files that are damaged."""
        self.notes = notes
        """What was chosen on the user's behalf, such as the lists read in a folder."""
        self.corrections = corrections
        self._parts = parts
        self._starts = list(itertools.accumulate(map(len, parts), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def _sample(self, index: int) -> Sample:
        part = bisect.bisect_right(self._starts, index) - 1
        return self._corrected(self._parts[part][index - self._starts[part]])

    def __iter__(self) -> Iterator[Sample]:
        samples = itertools.chain.from_iterable(self._parts)
        return map(self._corrected, samples) if self.corrections else samples

    def _corrected(self, sample: Sample) -> Sample:
        if correction := self.corrections.get(sample.id):
            return Sample(sample.id, correction.text, sample.image, correction.origin)
        return sample


def read_dataset(
    paths: str | Path | Iterable[str | Path],
    format: str = "auto",
    encoding: str = "utf-8",
    corrections: str | Path | None = None,
) -> Dataset:
    """Ids are relative to the deepest folder that holds all the paths. Never empty."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    _check_arguments(given, format, encoding)
    places = list(dict.fromkeys(os.path.abspath(os.path.expanduser(path)) for path in given))
    root = _common_folder(places)
    context = ReadContext(format, encoding)
    parts: list[Sequence[Sample]] = []
    skipped: list[Skipped] = []
    databases: dict[int, str] = {}

    def listed(rows: Iterable[Found]) -> Iterator[Sample]:
        for row in rows:
            if isinstance(row, Sample) and not is_text(row.text):
                fault = skip(row, BAD_LABEL, "it holds bytes that are not text")
                skipped.append(fault._replace(id=row.id.removeprefix(root)))
            elif isinstance(row, Sample):
                yield Sample(row.id.removeprefix(root), row.text, row.image, row.origin)
            elif isinstance(row, Skipped):
                skipped.append(row._replace(id=row.id.removeprefix(root)))
            else:
                samples, unusable = read_lmdb(row.path, row.path.removeprefix(root), encoding)
                databases[len(parts)] = row.path
                parts.append(samples)
                skipped.extend(unusable)

    for _, rows in itertools.groupby(discover(places, context), lambda row: type(row) is Database):
        parts.append(SampleTable(listed(rows)))
    if not any(parts):
        cause = f":\n{summarise(skipped)}" if skipped else ""
        raise CrnnError(f"{', '.join(map(str, given[:3]))} has no usable samples{cause}")
    for index in _with_namesakes(parts, databases):
        name = databases[index].removeprefix(root)
        parts[index], _ = read_lmdb(databases[index], name, encoding, qualified=True)
    dataset = Dataset(parts, skipped, context.notes, {})
    if not corrections:
        return dataset
    laid_over, unused = read_corrections(corrections, dataset, skipped, root)
    if not laid_over and not unused:
        context.notes.append(f"{corrections} has no corrections")
    if unused:
        context.notes.append(
            f"corrections of skipped samples have no effect: {len(unused):,}, first at {unused[0]}"
        )
    return Dataset(parts, skipped, context.notes, laid_over)


def _with_namesakes(parts: list[Sequence[Sample]], databases: Collection[int]) -> list[int]:
    """The databases that share an id with another part. Only ids that were packed can."""
    packed = [at for at in databases if parts[at] and parts[at][0].id != parts[at][0].origin]
    if not packed or sum(map(bool, parts)) < 2:
        return []
    import numpy as np

    hashes = [np.unique(np.fromiter((hash(each.id) for each in part), np.int64)) for part in parts]
    values, counts = np.unique(np.concatenate(hashes), return_counts=True)
    return [index for index in packed if np.isin(hashes[index], values[counts > 1]).any()]


def _check_arguments(paths: list[str | Path], format: str, encoding: str) -> None:
    if format not in FORMATS:
        raise CrnnError(f"no dataset format is named {format!r}; choose from {', '.join(FORMATS)}")
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise CrnnError(f"{encoding!r} is not a text encoding; try utf-8 or cp1252") from error
    if not paths:
        raise CrnnError("no dataset was given")
    for path in paths:
        if not os.path.exists(os.path.expanduser(path)):
            raise CrnnError(f"{path} does not exist")


def _common_folder(paths: list[str]) -> str:
    """With a closing separator; empty for paths on different Windows drives."""
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in paths]
    try:
        return os.path.join(os.path.commonpath(folders), "")
    except ValueError:
        return ""
