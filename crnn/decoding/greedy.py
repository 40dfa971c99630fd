"""The likeliest class of each frame, with repeats and blanks removed."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from crnn.alphabet import Alphabet
from crnn.decoding.decoder import as_emissions
from crnn.decoding.positions import MARK, locate
from crnn.results import Calibration, Emissions, Transcript
from crnn.text import Direction, to_logical


class GreedyDecoder:
    def __init__(
        self,
        alphabet: Alphabet,
        direction: Direction = "ltr",
        calibration: Calibration | None = None,
    ) -> None:
        self._alphabet = alphabet
        self._direction = direction
        self._calibration = calibration or Calibration()

    def __call__(self, line: Emissions | ArrayLike) -> list[Transcript]:
        emissions = as_emissions(line, self._alphabet)
        path = emissions.log_probs.argmax(1)
        best = emissions.log_probs[np.arange(len(path)), path]
        first = np.flatnonzero((np.diff(path, prepend=0) != 0) & (path != 0))
        marks = np.empty(len(first), MARK)
        marks["first"], marks["last"], marks["log_prob"] = first, first, best[first]
        display = self._alphabet.decode(path[first].tolist())
        score = float(best.sum())
        place = (len(path), emissions.source_width, self._direction, self._calibration)
        text = to_logical(display, self._direction)
        confidence = self._calibration.line.confidence(score)
        return [
            Transcript(text, score, confidence, partial(locate, display, marks.tobytes(), *place))
        ]

    def decode_many(self, lines: Sequence[Emissions | ArrayLike]) -> list[list[Transcript]]:
        return [self(line) for line in lines]
