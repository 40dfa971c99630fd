"""Opening every sample of a dataset to see what it holds and what is wrong with it."""

import hashlib
import statistics
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crnn.data.examples import LineOf, to_example, whole_line
from crnn.data.sample import BAD_IMAGE, Sample, Skipped
from crnn.errors import ImageError
from crnn.parallel import map_in_threads
from crnn.records import Record
from crnn.spec import ModelSpec


class SizeRange(Record, frozen=True):
    least: int
    median: int
    most: int


class Twins(Record, frozen=True):
    """Two samples whose images have the same pixels."""

    id: str
    other: str
    same_label: bool


class Findings(Record, frozen=True):
    usable: int
    unusable: list[dict[str, str]]
    sizes: dict[str, SizeRange]
    """Of the images in pixels, and of the labels in symbols."""
    symbols: dict[str, int]
    """The commonest first."""
    duplicates: list[Twins]


class _Seen(NamedTuple):
    id: str
    text: str
    size: tuple[int, int]
    digest: bytes


@dataclass
class Inspection:
    findings: Findings
    images: dict[bytes, tuple[str, str]] = field(repr=False)
    """The id and label of the first sample with each picture."""

    def shared_with(self, other: "Inspection") -> list[Twins]:
        return [
            Twins(name, twin[0], text == twin[1])
            for digest, (name, text) in other.images.items()
            if (twin := self.images.get(digest))
        ]


def inspect(
    samples: Iterable[Sample],
    skipped: Sequence[Skipped],
    spec: ModelSpec,
    threads: int = 1,
    line_of: LineOf = whole_line,
) -> Inspection:
    """A sample is usable if training a model with this spec would use it."""
    unusable = list(skipped)
    sizes = {name: array("q") for name in ("width", "height", "label_length")}
    symbols: Counter[str] = Counter()
    images: dict[bytes, tuple[str, str]] = {}
    duplicates = []
    for seen in map_in_threads(lambda sample: _look_at(sample, spec, line_of), samples, threads):
        if isinstance(seen, Skipped):
            unusable.append(seen)
            continue
        for values, value in zip(sizes.values(), (*seen.size, len(seen.text)), strict=True):
            values.append(value)
        symbols.update(seen.text)
        if twin := images.get(seen.digest):
            duplicates.append(Twins(seen.id, twin[0], seen.text == twin[1]))
        else:
            images[seen.digest] = seen.id, seen.text
    findings = Findings(
        usable=len(sizes["width"]),
        unusable=[row._asdict() for row in unusable],
        sizes={name: _size_range(values) for name, values in sizes.items() if values},
        symbols=dict(symbols.most_common()),
        duplicates=duplicates,
    )
    return Inspection(findings, images)


def _look_at(sample: Sample, spec: ModelSpec, line_of: LineOf) -> _Seen | Skipped:
    try:
        image = sample.image.open()
    except ImageError as error:
        return Skipped(sample.id, BAD_IMAGE, str(error))
    example = to_example(sample, spec, image, line_of)
    if isinstance(example, Skipped):
        return example
    digest = hashlib.sha256(b"%d," % image.width + image.convert("L").tobytes()).digest()
    return _Seen(sample.id, spec.text.apply(sample.text), image.size, digest)


def _size_range(values: Sequence[int]) -> SizeRange:
    return SizeRange(min(values), statistics.median_low(values), max(values))
