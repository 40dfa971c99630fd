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
    """The log of how much likelier the suggestion is than the label, for each edit between them."""
    places: list[Place]


def examine(
    sample: Sample, emissions: Emissions, reading: Transcript, spec: ModelSpec
) -> Suspect | None:
    """None if the model reads the label."""
    label, suggestion = spec.text.apply(sample.text), spec.text.apply(reading.text)
    if label == suggestion:
        return None
    # Without the division, long or hard lines with many small doubts would outrank a real slip.
    gap = _gap(label, suggestion, emissions, reading, spec)
    score = gap / Levenshtein.distance(label, suggestion)
    places = [_place(label, change, reading, emissions) for change in changes(label, reading.text)]
    return Suspect(sample, label, suggestion, score, places)


def _gap(
    label: str, suggestion: str, emissions: Emissions, reading: Transcript, spec: ModelSpec
) -> float:
    known = list(label)
    unknown = 0
    for step in Levenshtein.editops(label, suggestion):
        if step.tag != "insert" and label[step.src_pos] not in spec.alphabet.labels:
            known[step.src_pos] = suggestion[step.dest_pos] if step.tag == "replace" else ""
            unknown += 1
    try:
        ours = align(emissions, suggestion, spec).score
    except CrnnError:  # Normalising composed a symbol that the alphabet lacks.
        ours = reading.score
    try:
        theirs = align(emissions, "".join(known), spec).score
    except CrnnError:
        return IMPOSSIBLE_GAP * Levenshtein.distance(label, suggestion)
    return ours - theirs + UNKNOWN_SYMBOL_GAP * unknown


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
