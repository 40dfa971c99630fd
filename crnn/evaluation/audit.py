"""Finds labels that the model contradicts, and says how strongly and where."""

from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from crnn.data.sample import Sample
from crnn.decoding.alignment import align
from crnn.errors import CrnnError
from crnn.evaluation.breakdown import Change, changes
from crnn.results import Emissions, Span, Transcript
from crnn.spec import ModelSpec

UNKNOWN_SYMBOL_GAP = 10.0
"""The model has no probability for a symbol outside its alphabet; this is a firm objection."""
IMPOSSIBLE_GAP = 100.0
"""For a label that is too long to fit its image."""
MAX_WEIGHED_APART = 8
"""Each difference costs an alignment; a label with more is weighed as a whole."""


class Place(NamedTuple):
    """A difference between label and suggestion, and its columns in the source image."""

    label: str
    suggestion: str
    start: float
    end: float


class Suspect(NamedTuple):
    sample: Sample
    label: str
    """After the model's text rules."""
    suggestion: str
    score: float
    """How much the worst difference lowers the CTC log-likelihood, for each of its edits."""
    places: list[Place]


def examine(
    sample: Sample, emissions: Emissions, reading: Transcript, spec: ModelSpec
) -> Suspect | None:
    """None if the model reads the label."""
    label, suggestion = spec.text.apply(sample.text), spec.text.apply(reading.text)
    if label == suggestion:
        return None
    found = changes(label, reading.text)
    # Each difference is weighed by itself, so that doubts elsewhere do not dilute a real slip.
    variants = [
        reading.text[: change.reading_part.start]
        + label[change.label_part]
        + reading.text[change.reading_part.stop :]
        for change in found
    ]
    best = _log_likelihood(suggestion, emissions, spec)
    if best is None:  # Normalising has composed a symbol that the alphabet lacks.
        best = reading.score
    score = max(
        _gap_per_edit(variant, reading.text, best, emissions, spec)
        for variant in (variants if 0 < len(variants) <= MAX_WEIGHED_APART else [label])
    )
    places = [_place(label, change, reading, emissions) for change in found]
    return Suspect(sample, label, suggestion, score, places)


def _gap_per_edit(
    text: str, reading: str, best: float, emissions: Emissions, spec: ModelSpec
) -> float:
    edits = Levenshtein.editops(text, reading)
    known = list(text)
    unknown = 0
    for edit in edits:
        if edit.tag != "insert" and text[edit.src_pos] not in spec.alphabet.labels:
            known[edit.src_pos] = reading[edit.dest_pos] if edit.tag == "replace" else ""
            unknown += 1
    likelihood = _log_likelihood("".join(known), emissions, spec)
    if likelihood is None:
        return IMPOSSIBLE_GAP
    return (best - likelihood + UNKNOWN_SYMBOL_GAP * unknown) / max(len(edits), 1)


def _log_likelihood(text: str, emissions: Emissions, spec: ModelSpec) -> float | None:
    try:
        return align(emissions, text, spec).score
    except CrnnError:
        return None


def _place(label: str, change: Change, reading: Transcript, emissions: Emissions) -> Place:
    part = change.reading_part
    # Something that the model did not read lies between the symbols on either side of it.
    spans: tuple[Span, ...] = (
        reading.spans[part] or reading.spans[max(part.start - 1, 0) : part.stop + 1]
    )
    return Place(
        label[change.label_part],
        reading.text[part],
        start=round(min((span.start for span in spans), default=0), 1),
        end=round(max((span.end for span in spans), default=emissions.source_width), 1),
    )
