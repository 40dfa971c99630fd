"""Where the symbols of a known text stand, and how probable the text is."""

import math
from dataclasses import replace

from crnn.alphabet import frames_needed
from crnn.decoding.decoder import as_emissions
from crnn.decoding.transcriber import Transcriber
from crnn.errors import CrnnError
from crnn.ext import _search
from crnn.results import Emissions, Transcript
from crnn.spec import ModelSpec
from crnn.text import to_display

MAX_FRAMES_TIMES_SYMBOLS = 200_000_000
"""Each pair takes two bytes."""


def align(emissions: Emissions, text: str, spec: ModelSpec) -> Transcript:
    """The text, after the model's text rules, with the spans of its likeliest path.

    The score sums all paths. Raises CrnnError if the text cannot be placed.
    """
    line = as_emissions(emissions, spec.alphabet)
    text = spec.text.apply(text)
    labels = spec.alphabet.encode(to_display(text, spec.direction))
    frames = len(line.log_probs)
    needed = frames_needed(labels)
    if needed > frames:
        raise CrnnError(f"the text needs {needed} frames and the image has {frames}")
    if frames * len(labels) > MAX_FRAMES_TIMES_SYMBOLS:
        raise CrnnError(f"{len(labels):,} symbols are too many to align; cut the line")
    reading = _search.align(line.log_probs, spec.alphabet.symbols, labels)
    if reading[1] == -math.inf:
        raise CrnnError("the text has probability 0")
    transcriber = Transcriber(spec.alphabet, spec.direction, spec.calibration)
    return replace(transcriber.transcripts(line, [reading])[0], text=text)
