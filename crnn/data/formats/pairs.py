"""A label in a text file beside each image, or in the image's own name."""

import os
import re
from collections.abc import Iterable, Iterator

from crnn.data.formats.not_labels import is_yolo_box
from crnn.data.formats.spaced import MJSYNTH_NAME
from crnn.data.sample import BAD_LABEL, NO_IMAGE, NO_LABEL, ImageFile, Sample, Skipped
from crnn.errors import CrnnError, ImageError
from crnn.files import read_text
from crnn.files.kinds import BESIDE_SUFFIX, is_predicted_text
from crnn.images import is_image_name, page_count

_LABEL_SUFFIXES = (".gt.txt", BESIDE_SUFFIX, ".txt")
"""Callers leave out the predictions that the user has not named."""


def is_label_name(path: str) -> bool:
    return path.lower().endswith(".gt.txt")


def is_text_prediction(path: str) -> bool:
    return path.endswith(".txt") and not is_label_name(path) and is_predicted_text(path)


def pair_up(images: list[str], files: Iterable[str]) -> dict[str, str]:
    """Each image's label file, in the order of the images.

    `a.bin.png` takes `a.bin.gt.txt`, or else `a.gt.txt` unless that has an image of its own.
    """
    labels: dict[str, dict[str, str]] = {suffix: {} for suffix in _LABEL_SUFFIXES}
    for path in files:
        if suffix := next(filter(path.lower().endswith, _LABEL_SUFFIXES), None):
            labels[suffix][path[: -len(suffix)]] = path
    stems = [image.rpartition(".")[0] for image in images]
    taken = set(stems)

    def candidates(image: str, stem: str) -> Iterator[str | None]:
        for by_stem in labels.values():
            yield by_stem.get(image) or by_stem.get(stem)
            shorter, variant = os.path.splitext(stem)
            if variant[1:].isalpha() and shorter not in taken:
                yield by_stem.get(shorter)

    return {
        image: label
        for image, stem in zip(images, stems, strict=True)
        if (label := next(filter(None, candidates(image, stem)), None))
    }


def read_pairs(pairs: dict[str, str], encoding: str) -> Iterator[Sample | Skipped]:
    for image, label in pairs.items():
        try:
            text = read_text(label, encoding)
        except CrnnError as error:
            yield Skipped(image, BAD_LABEL, str(error))
            continue
        lines = [line for line in text.split("\n") if line.strip()]
        if is_yolo_box("\n".join(lines)) and not is_label_name(label):
            yield Skipped(image, NO_LABEL, f"{label} holds boxes for object detection")
        elif len(lines) > 1 and _has_pages(image, len(lines)):
            for page, line in enumerate(lines):
                yield Sample(f"{image}#{page + 1}", line, ImageFile(image, page), label)
        else:
            yield Sample(image, "\n".join(lines), ImageFile(image), label)


def unpaired(path: str) -> Skipped:
    if is_image_name(path):
        return Skipped(path, NO_LABEL, "there is no .gt.txt or .txt file beside it")
    return Skipped(path, NO_IMAGE, "there is no image beside it")


def _has_pages(image: str, count: int) -> bool:
    try:
        return page_count(image) == count
    except ImageError:
        return False  # The sample is then reported for its several lines.


def read_names(images: list[str], *, mjsynth: bool) -> Iterator[Sample | Skipped]:
    """MJSynth's `7_label_123.jpg`, or else `label.jpg` and `label_123.jpg`."""
    for image in images:
        stem = os.path.basename(image).rpartition(".")[0]
        match = MJSYNTH_NAME.fullmatch(image) if mjsynth else re.fullmatch(r"(.+?)(_\d+)?", stem)
        if match:
            yield Sample(image, match[1], ImageFile(image), image)
        else:
            yield Skipped(image, NO_LABEL, "its name holds no label")
