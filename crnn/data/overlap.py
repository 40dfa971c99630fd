"""Recognises a line that is met again: as the same file, a copy of it, or another version of it."""

import functools
import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from crnn.bundled import find_model
from crnn.data.encoded import encoded_bytes
from crnn.data.formats.lmdb import LmdbImage
from crnn.data.in_memory import PairImage
from crnn.data.sample import ImageFile, Sample
from crnn.errors import CrnnError, ImageError

Fingerprints = NDArray[np.uint64]
"""Sorted. Two samples that share one are the same line."""

TRAINED_FILE = "trained.npy"
MAX_COMPARED_BY_CONTENT = 20_000
"""Beyond this, reading every image would delay training."""

_real_path = functools.lru_cache(maxsize=4096)(os.path.realpath)


def place_of(sample: Sample) -> int | None:
    """The same for `x.png`, `x.bin.png` and `x.nrm.tif` in one folder, given the same text."""
    image, place = sample.image, os.path.basename(sample.id)
    if isinstance(image, PairImage):
        return None
    if isinstance(image, ImageFile):
        folder, name = os.path.split(image.path)
        stem = name.rpartition(".")[0]
        shorter, variant = os.path.splitext(stem)
        place = f"{_real_path(folder)}/{shorter if variant[1:].isalpha() else stem}#{image.page}"
    elif isinstance(image, LmdbImage):
        place = repr(image)
    return _digest(f"{place}\0{sample.text}".encode(errors="surrogatepass"))


def content_of(sample: Sample) -> int | None:
    """The same for copies of a file. None for a line of a page, or one that cannot be read."""
    if isinstance(sample.image, PairImage):
        return pixels_of(sample)
    try:
        data = encoded_bytes(sample.image)
    except ImageError:
        return None  # Reported when it is loaded.
    return _digest(data) if data else None


def pixels_of(sample: Sample) -> int | None:
    """The same for a picture in any lossless format."""
    try:
        image = sample.image.open().convert("L")
    except ImageError:
        return None
    return _digest(str(image.size).encode() + image.tobytes())


def marks_of(sample: Sample, by_content: bool = True, by_pixels: bool = False) -> set[int]:
    marks = place_of(sample), by_content and content_of(sample), by_pixels and pixels_of(sample)
    return {mark for mark in marks if mark}


def twins(samples: Sequence[Sample], others: Sequence[Sample]) -> list[int]:
    """The indices of the samples that show a line of `others`.

    Only those with the same label are decoded, and in a large set only they are opened at all.
    """
    is_small = len(samples) <= MAX_COMPARED_BY_CONTENT
    texts = {other.text for other in others}
    alike = {index: sample for index, sample in enumerate(samples) if sample.text in texts}
    by_pixels = len(alike) <= MAX_COMPARED_BY_CONTENT
    shared = {sample.text for sample in alike.values()} if by_pixels else set()
    known = set().union(*(marks_of(other, True, other.text in shared) for other in others))
    return [
        index
        for index, sample in (enumerate(samples) if is_small else alike.items())
        if known & marks_of(sample, by_pixels, sample.text in shared)
    ]


def fingerprints(samples: Sequence[Sample]) -> Fingerprints:
    by_content = len(samples) <= MAX_COMPARED_BY_CONTENT
    marks = itertools.chain.from_iterable(marks_of(sample, by_content) for sample in samples)
    return np.unique(np.fromiter(marks, np.uint64))


def is_among(marks: Iterable[int], known: Fingerprints) -> bool:
    return any(
        known.searchsorted(m) < known.searchsorted(m, "right") for m in map(np.uint64, marks)
    )


def count_among(samples: Iterable[Sample], known: Fingerprints) -> int:
    return sum(is_among(marks_of(sample), known) for sample in samples) if len(known) else 0


def trained_lines(model: str | os.PathLike[str]) -> Fingerprints:
    """What a model in a run folder has learned, in that run and those that it started from."""
    path = find_model(model).with_name(TRAINED_FILE)
    if not path.is_file():
        return np.zeros(0, np.uint64)
    try:
        known: Fingerprints = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise CrnnError(f"{path} is damaged; delete it") from error
    return np.array(known, np.uint64).ravel()


def count_trained(model: str | os.PathLike[str], samples: Iterable[Sample]) -> int:
    """How many of the samples the model was trained on, as far as its folder knows."""
    return count_among(samples, trained_lines(model))


def encode_fingerprints(known: Fingerprints) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, known)
    return buffer.getvalue()


def _digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])
