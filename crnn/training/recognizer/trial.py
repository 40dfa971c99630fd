"""How a model reads the training lines before it has learned them. Needs no torch."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from crnn.data.examples import LineOf, some_of
from crnn.data.sample import Sample
from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.engines.factory import make_engine
from crnn.text import TextRules
from crnn.training.data.prepare import TRIED_SET
from crnn.training.recognizer.validation import load_references, read_references, total_counts
from crnn.training.task import Model

TRIED_LINES = 100


class Trial(NamedTuple):
    cer: float
    errors: float
    """Wrong symbols in the whole set, as far as the tried lines tell."""
    stand_ins: dict[str, str]
    """For a symbol that the model lacks, the one that it most often reads in its place."""


OTHER_SCRIPT = Trial(1.0, math.inf, {})
"""Stands for the trial of a model that lacks the lines' script."""


def try_model(
    model: Model, samples: Sequence[Sample], rules: TextRules, line_of: LineOf, threads: int
) -> Trial:
    spec = replace(model.spec, text=rules)
    tried = some_of(samples, TRIED_LINES)
    references, _ = load_references(tried, spec, line_of, threads, TRIED_SET)
    decoder = make_decoder(spec, DecoderOptions(), threads=1)
    results = read_references(references, make_engine(spec, model.weights), decoder, threads)
    counts = total_counts(results)
    readings = [result.transcript.text for result in results]
    return Trial(
        counts.cer,
        counts.symbol_edits * len(samples) / len(references),
        stand_ins([reference.text for reference in references], readings, spec.alphabet.symbols),
    )


def stand_ins(labels: Sequence[str], readings: Sequence[str], known: str) -> dict[str, str]:
    pairs = Counter(
        (label[edit.src_pos], reading[edit.dest_pos])
        for label, reading in zip(labels, readings, strict=True)
        for edit in Levenshtein.editops(label, reading)
        if edit.tag == "replace"
    )
    rarest_first = reversed(pairs.most_common())
    return {new: old for (new, old), _ in rarest_first if new not in known and old in known}
