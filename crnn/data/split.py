"""Holding samples out for validation."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from crnn.data.encoded import encoded_bytes
from crnn.data.sample import Sample
from crnn.data.views import without
from crnn.errors import CrnnError, ImageError

MAX_VALIDATION = 2000
MAX_COMPARED_BY_CONTENT = 20_000
"""Beyond this, reading every image would delay training; copies under another name are missed."""


def split(
    samples: Sequence[Sample], share: float, seed: int
) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Training and validation samples, neither empty. Repeats of an image go to the same side."""
    if not 0 < share < 1:
        raise CrnnError(f"the share held out for validation must be between 0 and 1, not {share}")
    count = max(1, min(round(len(samples) * share), MAX_VALIDATION))
    rng = random.Random(seed)
    if len(samples) > MAX_COMPARED_BY_CONTENT:
        images = {samples[index].image for index in rng.sample(range(len(samples)), count)}
        held = [index for index, sample in enumerate(samples) if sample.image in images]
    else:
        held = _whole_groups(samples, _content, count, rng)
        # Where every file holds the same picture, only their names tell them apart.
        held = held or _whole_groups(samples, lambda sample: sample.image, count, rng)
    if not 0 < len(held) < len(samples):
        raise CrnnError(
            "at least two different images are needed to hold one out for validation; "
            "add samples, or give dataset.val"
        )
    return without(samples, held), [samples[index] for index in sorted(held)]


def _whole_groups(
    samples: Sequence[Sample], key: Callable[[Sample], object], count: int, rng: random.Random
) -> list[int]:
    by_key = defaultdict(list)
    for index, sample in enumerate(samples):
        by_key[key(sample)].append(index)
    groups = list(by_key.values())
    rng.shuffle(groups)
    held: list[int] = []
    while len(held) < count and len(groups) > 1:
        held += groups.pop()
    return held


def _content(sample: Sample) -> object:
    try:
        data = encoded_bytes(sample.image)
    except ImageError:
        data = None  # Reported when it is loaded.
    return hashlib.sha256(data).digest() if data else sample.image
