"""Turns what the compiled decoders find into transcripts."""

import unicodedata
from functools import partial

from crnn.alphabet import Alphabet
from crnn.decoding.positions import locate
from crnn.results import Calibration, Emissions, Transcript
from crnn.text import Direction, to_logical


class Transcriber:
    def __init__(
        self, alphabet: Alphabet, direction: Direction, calibration: Calibration | None
    ) -> None:
        self._direction = direction
        self._calibration = calibration or Calibration()
        self._reorders = direction == "rtl" or any(map(runs_right_to_left, alphabet.symbols))

    def logical(self, display: str) -> str:
        return to_logical(display, self._direction) if self._reorders else display

    def transcript(
        self, line: Emissions, display: str, marks: bytes, score: float, log_confidence: float
    ) -> Transcript:
        """It keeps no reference to the emissions, which can be megabytes."""
        calibration, frames = self._calibration, len(line.log_probs)
        source = line.source_width, line.source_margin, line.source_start
        spans = partial(locate, display, marks, frames, *source, self._direction, calibration)
        confidence = calibration.line.confidence(log_confidence)
        return Transcript(self.logical(display), score, confidence, spans)


def runs_right_to_left(symbol: str) -> bool:
    return unicodedata.bidirectional(symbol) in ("R", "AL")
