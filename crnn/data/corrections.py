"""Corrected labels that are laid over a dataset, whose own files stay untouched."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crnn.data.formats.json_lists import json_rows
from crnn.data.formats.rows import Row, image_field, numbered_lines
from crnn.data.sample import ImageFile, Sample
from crnn.errors import CrnnError
from crnn.files import read_text, tsv_field


class Correction(NamedTuple):
    text: str
    origin: str


def read_corrections(path: str | Path, samples: Iterable[Sample]) -> dict[str, Correction]:
    """By sample id. A row may instead name an image file by its full path."""
    rows: dict[str, Correction] = {}
    for place, name, text in _rows(str(path)):
        if text is None:
            raise CrnnError(
                f'{path}:{place} should be id<TAB>label, or {{"id": "...", "text": "..."}}'
            )
        rows[tsv_field(name)] = Correction(text, f"{path}:{place}")
    corrections, used = {}, set()
    for sample in samples:
        names = [sample.id]
        if isinstance(sample.image, ImageFile):
            names.append(os.fspath(sample.image.path))
        for name in rows.keys() & map(tsv_field, names):
            corrections[sample.id] = rows[name]
            used.add(name)
    for name, row in rows.items():
        if name not in used:
            raise CrnnError(
                f"{row.origin}: the dataset has no sample {name!r}; give the same dataset paths "
                "as when the list was made (`crnn data list` shows the ids)"
            )
    return corrections


def _rows(path: str) -> Iterator[Row]:
    text = read_text(path)
    if text.lstrip().startswith('{"'):
        yield from json_rows(path, text)
        return
    for number, line in numbered_lines(text):
        name, tab, label = line.partition("\t")
        if number > 1 or not image_field([name]):  # The first row may be a header.
            yield Row(number, name, label if tab else None)
