"""Holding samples out for validation."""

import hashlib
import random
from collections.abc import Hashable, Sequence

from crnn.data.sample import Sample
from crnn.data.stored import stored_bytes
from crnn.data.views import without
from crnn.errors import CrnnError, ImageError

MAX_VALIDATION = 2000
_MAX_COMPARED_BY_CONTENT = 20_000


def split(
    samples: Sequence[Sample], share: float, seed: int
) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Training and validation samples, neither empty. Repeats of an image go to the same side.

    Only samples with the label of a held-out one are opened to look for copies, unless the dataset
    is small enough to open all.
    """
    if not 0 < share < 1:
        raise CrnnError(f"the share held out for validation must be between 0 and 1, not {share}")
    count = max(1, min(round(len(samples) * share), MAX_VALIDATION, len(samples) - 1))
    drawn = random.Random(seed).sample(range(len(samples)), min(count, len(samples)))
    for chosen in (drawn, drawn[:1]):
        held = _with_their_repeats(samples, [samples[index] for index in chosen])
        if 0 < len(held) < len(samples):
            return without(samples, held), list(held.values())
    raise CrnnError(
        "at least two different images are needed to hold one out for validation; "
        "add samples, or give dataset.val"
    )


def _with_their_repeats(samples: Sequence[Sample], chosen: list[Sample]) -> dict[int, Sample]:
    images, texts = {sample.image for sample in chosen}, {sample.text for sample in chosen}
    contents = set(map(_content, chosen))
    is_small = len(samples) <= _MAX_COMPARED_BY_CONTENT
    return {
        index: sample
        for index, sample in enumerate(samples)
        if sample.image in images
        or ((is_small or sample.text in texts) and _content(sample) in contents)
    }


def _content(sample: Sample) -> Hashable:
    try:
        data = stored_bytes(sample.image)
    except ImageError:
        data = None  # Reported when it is loaded.
    return hashlib.sha256(data).digest() if data else sample.image
