"""A list of `id<TAB>label` rows that is laid over a dataset, whose own files stay untouched."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from crnn.data.formats.lists import read_table
from crnn.data.formats.locate import loose_name
from crnn.data.formats.rows import Row, image_field, names_a_line
from crnn.data.sample import ImageFile, Sample, Skipped
from crnn.errors import CrnnError
from crnn.files import tsv_field
from crnn.files.rows import unspelled
from crnn.images import is_image_name

_XML_ORIGIN = re.compile(r"(.*\.xml)(:\d+)?", re.IGNORECASE)


class Correction(NamedTuple):
    text: str
    origin: str


def read_corrections(
    path: str | Path, samples: Sequence[Sample], skipped: Iterable[Skipped], root: str
) -> tuple[dict[str, Correction], list[str]]:
    """By sample id, and the places of the rows that name a sample which is skipped anyway.

    `root` is what the ids start from. Of two rows for one sample, the later wins.
    """
    rows = read_table(os.fspath(path))
    names = _Names(root, os.path.dirname(os.path.abspath(path)))
    matches = names.find({row.name for row in rows}, samples)
    unusable = {name for each in skipped for name in (each.id, root + each.id)}
    corrections, unused = {}, []
    for row in _below_titles(rows, matches):
        origin, found = f"{path}:{row.place}", matches.get(row.name, [])
        if len(ids := list(dict.fromkeys(sample.id for sample in found))) > 1:
            raise CrnnError(f"{origin}: {row.name!r} could be {ids[0]} or {ids[1]}; give its id")
        if row.text is None:
            raise CrnnError(f"{origin} is malformed; each row is an id, a tab and a label")
        if found:
            # Predictions spell out a tab, and cannot say whether `\t` is one. The old label can.
            is_spelled = bool(re.search(r"[\t\n]", found[0].text)) and "\\t" not in found[0].text
            corrections[ids[0]] = Correction(
                unspelled(row.text) if is_spelled else row.text, origin
            )
        elif unusable & {row.name, *names.as_paths(row.name)}:
            unused.append(origin)
        else:
            raise CrnnError(
                f"{origin}: the dataset has no sample {row.name!r}; give the same dataset paths "
                "as when the list was made (`crnn data list` shows the ids)"
            )
    return corrections, unused


def _below_titles(rows: list[Row], matches: dict[str, list[Sample]]) -> list[Row]:
    for index, row in enumerate(rows):
        if row.name in matches or names_a_line(row.name) or re.search(r"\.\w{3,4}$", row.name):
            return rows[index:]
    return [row for row in rows if not image_field([row.name])]


class _Names(NamedTuple):
    """The ways in which a row may name a sample."""

    root: str
    home: str

    def find(self, names: set[str], samples: Sequence[Sample]) -> dict[str, list[Sample]]:
        """Each way is tried only for the names that the stricter ones have left."""
        ways: list[tuple[Callable[[str], list[str]], Callable[[Sample], Iterable[str]]]] = [
            (lambda name: [name], lambda sample: {tsv_field(sample.id).strip(), sample.id}),
            (self.as_paths, self._paths),
            (lambda name: [name], _packed_ids),
            (lambda name: [loose_name(name.replace("\\", "/"))], _loose_ids),
        ]
        matches: dict[str, list[Sample]] = {}
        for keys_of_name, keys_of_sample in ways:
            left = {name: keys_of_name(name) for name in names - matches.keys()}
            wanted = {key for keys in left.values() for key in keys}
            found = defaultdict(list)
            for sample in samples if wanted else ():
                for key in wanted.intersection(keys_of_sample(sample)):
                    found[key].append(sample)
            for name, keys in left.items():
                if key := next(filter(found.__contains__, keys), ""):
                    matches[name] = found[key]
        return matches

    def as_paths(self, name: str) -> list[str]:
        """`crnn predict` names a line by the path that it was given."""
        return [os.path.abspath(os.path.join(start, name)) for start in ("", self.root, self.home)]

    def _paths(self, sample: Sample) -> Iterator[str]:
        yield tsv_field(self.root + sample.id)
        if isinstance(sample.image, ImageFile):
            yield f"{sample.image.path}#{sample.image.page + 1}"
        elif xml := _XML_ORIGIN.fullmatch(sample.origin):
            yield f"{xml[1]}#{sample.id.rpartition('#')[2]}"


def _packed_ids(sample: Sample) -> list[str]:
    """What a database's row was called before it met a namesake."""
    return sample.id.split(".mdb#", 1)[1:]


def _loose_ids(sample: Sample) -> Iterator[str]:
    yield (name := loose_name(sample.id.replace("\\", "/")))
    if is_image_name(name):
        yield name.rpartition(".")[0]
