"""What the network and the decoders return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crnn.records import Record


@dataclass(frozen=True, slots=True)
class Emissions:
    """One line's log-probabilities, [frames, classes], without padding."""

    log_probs: NDArray[np.float32]
    source_width: float
    """The frames divide this many source pixels evenly."""


@dataclass(frozen=True, slots=True)
class Span:
    """A symbol or word and the columns of the source image where it stands."""

    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    score: float
    confidence: float
    spans: tuple[Span, ...]
    words: tuple[Span, ...]


class Calibration(Record, frozen=True):
    """Maps raw confidences to the share of such readings that were right in validation."""
