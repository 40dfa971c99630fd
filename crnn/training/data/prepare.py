"""Reads a run's samples, checks their labels, and keeps validation apart. Needs no torch."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crnn.alphabet import Alphabet
from crnn.data.checks import check_labels
from crnn.data.dataset import read_dataset
from crnn.data.examples import some_of
from crnn.data.overlap import Fingerprints, fingerprints, twins
from crnn.data.sample import Sample, Skipped
from crnn.data.skipped import require_most_usable
from crnn.data.split import split, split_as_format_1
from crnn.data.views import without
from crnn.errors import CrnnError
from crnn.text import TextRules
from crnn.training.data.cache import Cache
from crnn.training.recognizer.settings import DatasetSettings
from crnn.training.settings import Paths
from crnn.training.task import Origin

PRELOADED = 20_000
"""Sets up to this size are decoded before training, so every fault in them is named first."""
PROBED = 200
"""Samples of a larger set that are tried before training."""
TRIED_SET = "the training set that were tried"


@dataclass(frozen=True)
class RealLines:
    """Either side is empty where the run renders it."""

    train: Sequence[Sample]
    val: Sequence[Sample]
    symbols: Counter[str]
    """In the labels that were given for training, after the text rules."""
    skipped: list[Skipped]
    notes: list[str]
    trained: Fingerprints
    """Of the lines that the starting weights have learned."""
    size_in_format_1: int | None
    """For a resumed run of that format, which also trained on the twins of validation lines."""


def read_lines(
    data: DatasetSettings, origin: Origin, rules: TextRules, alphabet: Alphabet | None
) -> RealLines:
    skipped: list[Skipped] = []
    notes: list[str] = []

    def read(
        paths: Paths, given: Sequence[Sample] | None, is_training: bool
    ) -> tuple[Sequence[Sample], Counter[str]]:
        corrections, faults = data.corrections if is_training else None, []
        if given is None:
            given = read_dataset(paths or [], data.format, data.encoding, corrections)
            faults = given.skipped
            notes.extend(given.notes)
        elif corrections:
            raise CrnnError("dataset.corrections applies to files; correct the pairs themselves")
        labels = check_labels(given, rules, alphabet if is_training else None)
        require_most_usable(len(labels.usable), faults + labels.skipped, str(paths or "the pairs"))
        skipped.extend(faults + labels.skipped)
        return labels.usable, labels.symbols

    train: Sequence[Sample] = []
    val: Sequence[Sample] = []
    symbols: Counter[str] = Counter()
    if data.train or origin.train:
        if data.synthetic_share == 1:
            raise CrnnError('this experiment renders all its lines; give experiment="lines"')
        train, symbols = read(data.train, origin.train, is_training=True)
    elif data.synthetic_share < 1:
        raise CrnnError(
            "nothing to train on: give dataset.train=PATH, or try +experiment=quickstart"
        )
    if data.val or origin.val:
        val, _ = read(data.val, origin.val, is_training=False)
    trained, former_size = origin.trained, None
    if train and origin.resumed and origin.resumed.version == 1:
        former = train if val else split_as_format_1(train, data.val_share)
        trained, former_size = fingerprints(former), len(former)
    if train and val and (shared := twins(train, val)):
        if len(shared) < len(train):
            notes.append(f"leaving out {len(shared):,} training samples that are validation lines")
            train = without(train, shared)
        else:
            val = without(val, twins(val, train))
            rest = "only the other validation lines are scored" if val else "some are held out"
            notes.append(
                f"all {len(train):,} training samples are also validation lines, so {rest}"
            )
    if train and not val:
        # Not the run's seed: runs that differ only in it are scored on the same lines.
        train, val = split(train, data.val_share, 0, trained)
    if len(val) > data.val_limit:
        notes.append(
            f"validating on {data.val_limit:,} of {len(val):,} samples (dataset.val_limit)"
        )
        val = some_of(val, data.val_limit)
    return RealLines(train, val, symbols, skipped, notes, trained, former_size)


def try_images(cache: Cache, threads: int) -> list[Skipped]:
    indices: Sequence[int] = range(len(cache))
    if len(cache) > PRELOADED:
        indices = sorted(random.Random(0).sample(indices, PROBED))
    skipped = cache.load(indices, threads)
    require_most_usable(len(indices) - len(skipped), skipped, TRIED_SET)
    return skipped
