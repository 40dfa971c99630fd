"""Where the errors are: by confusion, by symbol, by folder and by confidence."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from crnn.evaluation.counts import ErrorCounts
from crnn.evaluation.scoring import Scored


class Change(NamedTuple):
    """A run of edits: `label[label_part]` was read as `reading[reading_part]`."""

    label_part: slice
    reading_part: slice


class SymbolErrors(NamedTuple):
    symbol: str
    occurrences: int
    missed: int
    """Times it was in a label and was replaced or left out."""
    spurious: int
    """Times it was read where the label does not have it."""


class Kept(NamedTuple):
    """The lines whose confidence is at least `threshold`."""

    threshold: float
    share: float
    counts: ErrorCounts


def changes(label: Sequence[str], reading: Sequence[str]) -> list[Change]:
    """Adjacent edits are joined, so that `m` read as `rn` is one change."""
    found = []
    steps = Levenshtein.opcodes(label, reading)
    for is_equal, run in groupby(steps, key=lambda step: step.tag == "equal"):
        if not is_equal:
            edits = list(run)
            first, last = edits[0], edits[-1]
            found.append(
                Change(slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end))
            )
    return found


def confusions(lines: Sequence[Scored]) -> Counter[tuple[str, str]]:
    """How often each piece of a label was read as each other piece."""
    return Counter(
        (line.label[change.label_part], line.prediction[change.reading_part])
        for line in lines
        if line.counts.wrong_lines
        for change in changes(line.label, line.prediction)
    )


def by_symbol(lines: Sequence[Scored]) -> list[SymbolErrors]:
    """The symbols that have errors, those with most first."""
    occurrences = Counter("".join(line.label for line in lines))
    missed: Counter[str] = Counter()
    spurious: Counter[str] = Counter()
    for (expected, read), count in confusions(lines).items():
        missed.update(expected * count)
        spurious.update(read * count)
    return [
        SymbolErrors(symbol, occurrences[symbol], missed[symbol], spurious[symbol])
        for symbol, _ in (missed + spurious).most_common()
    ]


def by_folder(lines: Sequence[Scored]) -> list[tuple[str, ErrorCounts]]:
    """The folders in the samples' ids, with the highest CER first."""
    folders: defaultdict[str, ErrorCounts] = defaultdict(ErrorCounts)
    for line in lines:
        folders[posixpath.dirname(line.sample.id.replace("\\", "/")) or "."] += line.counts
    return sorted(folders.items(), key=lambda folder: -folder[1].cer)


def by_confidence(lines: Sequence[Scored]) -> list[Kept]:
    """What is kept at each threshold, from the highest down. Ties are kept together."""
    ranked = sorted(lines, key=lambda line: -line.confidence)
    totals = accumulate(line.counts for line in ranked)
    kept = {line.confidence: total for line, total in zip(ranked, totals, strict=True)}
    return [Kept(level, total.lines / len(lines), total) for level, total in kept.items()]
