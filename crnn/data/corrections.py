"""A list of `id<TAB>label` rows that is laid over a dataset, whose own files stay untouched."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crnn.data.formats.rows import image_field, numbered_lines
from crnn.data.sample import ImageFile, Sample
from crnn.errors import CrnnError
from crnn.files import read_text, tsv_field


class Correction(NamedTuple):
    text: str
    origin: str


def read_corrections(path: str | Path, samples: Iterable[Sample]) -> dict[str, Correction]:
    """By sample id. A row may instead name an image file by its full path."""
    rows: dict[str, Correction] = {}
    for number, line in numbered_lines(read_text(path)):
        name, tab, text = line.partition("\t")
        if not tab:
            raise CrnnError(f"{path}:{number} has no tab; each row is an id, a tab and a label")
        name, text = name.strip(), text.rstrip("\t")
        if "\t" in text:
            raise CrnnError(f"{path}:{number} has more than two columns; keep the id and the label")
        is_header = not rows and image_field([name])
        if not is_header:
            rows[name] = Correction(text, f"{path}:{number}")
    corrections, used = {}, set()
    for sample in samples:
        names = [sample.id]
        if isinstance(sample.image, ImageFile):
            names.append(os.fspath(sample.image.path))
        for name in rows.keys() & (tsv_field(name).strip() for name in names):
            corrections[sample.id] = rows[name]
            used.add(name)
    for name, row in rows.items():
        if name not in used:
            raise CrnnError(
                f"{row.origin}: the dataset has no sample {name!r}; give the same dataset paths "
                "as when the list was made (`crnn data list` shows the ids)"
            )
    return corrections
