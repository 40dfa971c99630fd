"""Holding samples out for validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from crnn.data.overlap import (
    MAX_COMPARED_BY_CONTENT,
    Fingerprints,
    content_of,
    is_among,
    marks_of,
    twins,
)
from crnn.data.sample import Sample
from crnn.data.views import without
from crnn.errors import CrnnError

MAX_VALIDATION = 2000


def _held_out_count(samples: int, share: float) -> int:
    return max(1, min(round(samples * share), MAX_VALIDATION))


def split(
    samples: Sequence[Sample], share: float, seed: int, trained: Fingerprints | None = None
) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Training and validation samples, neither empty. Versions of one line go to the same side.

    Lines that are among `trained` are held out only if there are no others.
    """
    if not 0 < share < 1:
        raise CrnnError(f"the share held out for validation must be between 0 and 1, not {share}")
    count = _held_out_count(len(samples), share)
    rng = random.Random(seed)
    trained = trained if trained is not None and len(trained) else None
    if len(samples) > MAX_COMPARED_BY_CONTENT:
        held = _of_many(samples, count, rng, trained)
    else:
        repeats = Counter(sample.text for sample in samples)
        marks = [marks_of(sample, True, repeats[sample.text] > 1) for sample in samples]
        held = _whole_groups(marks, count, rng, trained)
        # Where every file holds the same picture, only their names tell them apart.
        held = held or _whole_groups([marks_of(s, False) for s in samples], count, rng, trained)
    if not 0 < len(held) < len(samples):
        raise CrnnError(
            "at least two different images are needed to hold one out for validation; "
            "add samples, or give dataset.val"
        )
    return without(samples, held), [samples[index] for index in sorted(held)]


def split_as_format_1(samples: Sequence[Sample], share: float) -> Sequence[Sample]:
    """What such a run trained on. It kept no record, and held together only copies of a file."""
    count, rng = _held_out_count(len(samples), share), random.Random(0)
    if len(samples) > MAX_COMPARED_BY_CONTENT:
        images = {samples[index].image for index in rng.sample(range(len(samples)), count)}
        return without(samples, (at for at, sample in enumerate(samples) if sample.image in images))
    marks = [{content_of(sample) or hash(sample.image)} for sample in samples]
    held = _whole_groups(marks, count, rng, None)
    return without(
        samples, held or _whole_groups([{hash(s.image)} for s in samples], count, rng, None)
    )


def _of_many(
    samples: Sequence[Sample], count: int, rng: random.Random, trained: Fingerprints | None
) -> list[int]:
    choices: Sequence[int] = range(len(samples))
    if trained is not None:
        marks = (marks_of(sample, False) for sample in samples)
        choices = [at for at, own in enumerate(marks) if not is_among(own, trained)] or choices
    # A resumed run finds only its own validation lines untrained, twins and all, and keeps them.
    picked = choices if len(choices) <= 4 * count else rng.sample(choices, count)
    return sorted({*picked, *twins(samples, [samples[index] for index in picked])})


def _whole_groups(
    marks: list[set[int]], count: int, rng: random.Random, trained: Fingerprints | None
) -> list[int]:
    groups = _groups(marks)
    rng.shuffle(groups)
    spare = len(groups) - 1
    if trained is not None:
        is_new = [not is_among(own, trained) for own in marks]
        groups = [group for group in groups if all(is_new[index] for index in group)] or groups
    held: list[int] = []
    for group in groups[::-1][:spare]:
        if len(held) < count:
            held += group
    return held


def _groups(marks: list[set[int]]) -> list[list[int]]:
    """The indices, joined wherever they share a mark, in the order of their first."""
    leaders = list(range(len(marks)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with: dict[int, int] = {}
    for index, own in enumerate(marks):
        for mark in own:
            leaders[leader(index)] = leader(first_with.setdefault(mark, index))
    groups = defaultdict(list)
    for index in range(len(marks)):
        groups[leader(index)].append(index)
    return list(groups.values())
