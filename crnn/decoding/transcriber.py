"""Turns what the compiled decoders find into transcripts."""

import unicodedata
from functools import partial
from typing import TYPE_CHECKING

from crnn.alphabet import Alphabet
from crnn.decoding.positions import Placement, locate
from crnn.results import Calibration, Emissions, Transcript
from crnn.text import Direction, to_logical

if TYPE_CHECKING:
    from crnn.ext import _search


class Transcriber:
    def __init__(
        self, alphabet: Alphabet, direction: Direction, calibration: Calibration | None
    ) -> None:
        self._direction = direction
        self._calibration = calibration or Calibration()
        self._reorders = direction == "rtl" or any(map(runs_right_to_left, alphabet.symbols))

    def logical(self, display: str) -> str:
        return to_logical(display, self._direction) if self._reorders else display

    def transcripts(
        self, line: Emissions, readings: "list[_search.Hypothesis]", shift: float = 0.0
    ) -> list[Transcript]:
        """`shift` turns a score into the log of a raw confidence.

        They keep no reference to the emissions, which can be megabytes.
        """
        source = line.source_width, line.source_margin, line.source_start
        place = Placement(len(line.log_probs), *source, self._direction, self._calibration)
        confidence = self._calibration.line.confidence
        return [
            Transcript(
                to_logical(display, self._direction) if self._reorders else display,
                optical + language,
                confidence(optical + language + shift),
                partial(locate, display, marks, place),
            )
            for display, optical, language, marks in readings
        ]


def runs_right_to_left(symbol: str) -> bool:
    return unicodedata.bidirectional(symbol) in ("R", "AL")
