"""What the network and the decoders return."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from crnn.records import Record

ALMOST_CERTAIN = -1e-7
"""A float32 log-probability nearer to 0 than this is rounding noise."""

Slope = Annotated[float, msgspec.Meta(gt=0, le=100)]


@dataclass(frozen=True, slots=True)
class Emissions:
    """One line's log-probabilities, [frames, classes], without padding."""

    log_probs: NDArray[np.float32]
    source_width: float
    source_margin: float = 0.0
    """The frames divide evenly the source's width and this many pixels beyond each end."""
    source_start: float = 0.0
    """The column at which that width begins, where the line was cut from a larger image."""


@dataclass(frozen=True, slots=True)
class Span:
    """A symbol or word and the columns of the source image where it stands."""

    text: str
    start: float
    end: float
    confidence: float

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "start": round(self.start, 1),
            "end": round(self.end, 1),
            "confidence": round(self.confidence, 4),
        }


class Positions(NamedTuple):
    symbols: tuple[Span, ...] = ()
    words: tuple[Span, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "words": [word.to_json() for word in self.words],
            "symbols": [symbol.to_json() for symbol in self.symbols],
        }


@dataclass(frozen=True, init=False)
class Transcript:
    """One reading of a line. The text and the spans are in logical order."""

    text: str
    score: float
    """The natural log of the text's CTC probability, plus a language model's weighted score."""
    confidence: float
    """The chance that the whole text is right."""
    locate: Callable[[], Positions] = field(default=Positions, repr=False, compare=False)
    """Called on first use, because spans cost more than decoding and few callers want them."""

    def __init__(
        self,
        text: str,
        score: float,
        confidence: float,
        locate: Callable[[], Positions] = Positions,
    ) -> None:
        # A frozen dataclass's own takes a sixth of a beam search's time.
        fields = self.__dict__
        fields["text"], fields["score"] = text, score
        fields["confidence"], fields["locate"] = confidence, locate

    @cached_property
    def positions(self) -> Positions:
        return self.locate()

    @property
    def spans(self) -> tuple[Span, ...]:
        """One for each symbol of the text, spaces included."""
        return self.positions.symbols

    @property
    def words(self) -> tuple[Span, ...]:
        """One for each of `text.split()`."""
        return self.positions.words

    def to_json(self) -> dict[str, Any]:
        """Without the positions."""
        score = round(self.score, 4) if math.isfinite(self.score) else None
        return {"text": self.text, "confidence": round(self.confidence, 4), "score": score}


class Curve(Record, frozen=True):
    """Beta calibration: the log-odds are `low * log(p) - high * log(1 - p) + shift`.

    It always rises with p, and the defaults leave p as it is.
    """

    low: Slope = 1.0
    high: Slope = 1.0
    shift: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0

    def confidence(self, log_prob: float) -> float:
        if log_prob > ALMOST_CERTAIN:
            log_prob = ALMOST_CERTAIN
        log_odds = self.low * log_prob - self.high * math.log(-math.expm1(log_prob)) + self.shift
        return 1 / (1 + math.exp(700 if log_odds < -700 else -log_odds))


class Calibration(Record, frozen=True):
    """Maps raw confidences to the share of such readings that were right in validation."""

    symbol: Curve = Curve()
    word: Curve = Curve()
    line: Curve = Curve()
